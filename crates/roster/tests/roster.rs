use std::path::Path;

use encoding_rs::{
    BIG5, EUC_KR, Encoding, GBK, SHIFT_JIS, WINDOWS_1250, WINDOWS_1251, WINDOWS_1252, WINDOWS_1253,
    WINDOWS_1254, WINDOWS_1255, WINDOWS_1256, WINDOWS_1257,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tussock_roster::{Choice, MAX_STUDENTS, Student, preview, read};

/// Each student as `name|id|email`.
fn class(text: impl AsRef<[u8]>) -> Vec<String> {
    let line =
        |it: Student| [it.name, it.id.unwrap_or_default(), it.email.unwrap_or_default()].join("|");
    read(text.as_ref(), &Choice::default()).unwrap().into_iter().map(line).collect()
}

fn refusal(text: impl AsRef<[u8]>) -> String {
    read(text.as_ref(), &Choice::default()).unwrap_err().to_string()
}

#[test]
fn the_exports_of_learning_platforms_give_their_students() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/vectors/rosters");
    let Ok(expected) = std::fs::read(folder.join("expected.json")) else {
        return eprintln!("skipped: there are no vectors beside the checkout");
    };
    let expected: std::collections::BTreeMap<String, Vec<Student>> =
        serde_json::from_slice(&expected).unwrap();
    assert!(!expected.is_empty());
    for (file, students) in expected {
        assert_eq!(
            read(&std::fs::read(folder.join(&file)).unwrap(), &Choice::default()),
            Ok(students),
            "{file}"
        );
    }
}

#[test]
fn the_test_student_of_canvas_is_left_out_whichever_column_has_the_ids() {
    let text = "Student,ID,SIS User ID,SIS Login ID\n\"Example, Ada\",7,s1,ada\n\"Student, Test\",99,,0f3a9c\n";
    for id in [None, Some("ID"), Some("SIS Login ID"), Some("")] {
        let choice = Choice { id: id.map(str::to_owned), ..Choice::default() };
        let names = read(text.as_bytes(), &choice).unwrap().into_iter().map(|it| it.name);
        assert_eq!(Vec::from_iter(names), ["Ada Example"], "{id:?}");
    }
    assert_eq!(class(text.replace("99,", "99,s2")).len(), 2);
}

#[test]
fn titles_in_five_languages_mean_the_same() {
    for titles in [
        "Given Name,SURNAME,Student ID,E-mail",
        "student_first_name,student_last_name,student_number,Email (school)",
        "Vorname,Name,Matrikel-Nr.,E-Mail",
        "Prénom,Nom,Numéro d’identification,Adresse de courriel",
        "Prenom,Nom de famille,N° étudiant,Courriel",
        "Nombre,Apellido(s),Número de ID,Dirección de correo",
        "Nome,Sobrenome,Matrícula,Endereço de e-mail",
        "Nome próprio,Apelido,Número de aluno,Where to write",
    ] {
        assert_eq!(
            class(format!("{titles}\nInês,Roca,007,ines@school.example")),
            ["Inês Roca|007|ines@school.example"],
            "{titles}"
        );
    }
    assert_eq!(
        class("Name,First name,Parent email\nInês Roca,Inês,roca@home.example"),
        ["Inês Roca||"]
    );
    assert_eq!(
        class("Primer apellido;Segundo apellido;Nombre\nRoca;Vidal;Inês"),
        ["Inês Roca Vidal||"]
    );
}

#[test]
fn plain_lists_need_no_titles() {
    let names = ["Inês Roca||", "Li Wei||"];
    for text in [
        "Inês Roca\nLi Wei",
        "Class 7b:\n\n1. Roca, Inês\n2. Li Wei\n",
        "```\n| Name | ID |\n|:---|---:|\n| Inês Roca | |\n| Li Wei | |\n```",
        "Name\nRoca, Inês\nLi Wei",
        "• Inês Roca\r• Li Wei",
    ] {
        assert_eq!(class(text), names, "{text}");
    }
    let both = ["Inês Roca||ines@school.example", "Li Wei||li@school.example"];
    for text in [
        "Inês Roca <ines@school.example>, Li Wei <li@school.example>",
        "Roca, Inês <ines@school.example>; Li Wei <li@school.example>;",
        "ines@school.example\tRoca, Inês\nli@school.example\tLi Wei",
        "Inês Roca ines@school.example\nLi Wei (li@school.example)",
    ] {
        assert_eq!(class(text), both, "{text}");
    }
    assert_eq!(
        class("li@school.example\n007"),
        ["li@school.example||li@school.example", "007|007|"]
    );
    assert_eq!(
        class("007,Li Wei\n=\"008\",\"King, Martin, Jr.\""),
        ["Li Wei|007|", "Martin King, Jr.|008|"]
    );
}

#[test]
fn rows_about_nobody_are_left_out_and_odd_names_stay_as_they_are() {
    let text = "Students\nName,ID,Lab\nPoints Possible,,10\n\"=SUM(A1,B1)\",1,\n<b>Li</b>,2,\nName,ID,Lab\n<b>Li</b>,2,9\nCher,,\nAverage,,9\nPrinted 3 May 2026";
    assert_eq!(class(text), ["=SUM(A1,B1)|1|", "<b>Li</b>|2|", "Cher||"]);
    assert_eq!(
        class("ID,Name\n#N/A,Li Wei\n,Cher (7b)\n#2,Inês"),
        ["Li Wei||", "Cher (7b)||", "Inês|#2|"]
    );
    assert_eq!(
        class("Okafor, Nia\nWei, Li\nRoca, Mel\nName, Odd"),
        ["Nia Okafor||", "Li Wei||", "Mel Roca||", "Odd Name||"]
    );
    assert_eq!(class("Last name,First name\nTotal,Ana\nTotal,"), ["Ana Total||"]);
}

#[test]
fn what_could_mean_two_things_is_refused_with_its_line_and_a_remedy() {
    let many = format!("Name\n{}", "Li Wei\n".repeat(MAX_STUDENTS + 1));
    for (text, cause) in [
        ("", "no students"),
        ("Name,Email\n,,", "no students"),
        ("PK\x03\x04\0\0x", "save it as CSV"),
        ("PK\x03\x04", "If it is a workbook"),
        ("Name\nLi\x1b[0m", "Line 2: It has a control character"),
        ("Li;Wei\nRoca;Inês", "Line 1: It has several texts"),
        (
            "Navn,E-post\nLi Wei,li@school.example\nInês,i@school.example",
            "Line 1: These seem to be titles",
        ),
        (
            "Navn,Email\nLi Wei,li@school.example\nInês Roca,i@school.example",
            "If it is \"Navn\", choose it",
        ),
        ("Name,Name\nLi,Wei", "Two columns are called \"Name\""),
        ("Name,ID\n\nLi,1\n\nInês,1", "Line 5: The ID \"1\" is also on line 3"),
        ("Name,ID\nLi,4.5E+11", "Line 2: A spreadsheet has rounded"),
        ("Name,Email\nLi,li@school", "Line 2: \"li@school\" is not an e-mail"),
        ("Name,ID\nRoca, Inês,1", "Line 2: It has more cells"),
        ("Name,ID\n\"Li,1\nInês,2", "Line 2: A quote opens"),
        ("Name,Notes\nLi,\"late\nInês,x", "Line 2: A quote opens"),
        ("Li Wei\nInês Roca 12345\nCher", "Line 2: \"Inês Roca 12345\" could be a student"),
        ("Robot club\n7,Li Wei\n8,Cher", "Line 1: \"Robot club\" could be a heading"),
        (&format!("Name{}\nLi", ",".repeat(100_000)), "2000 columns"),
        (&many, "at most 5000 students"),
    ] {
        assert!(refusal(text).contains(cause), "{cause}: {}", refusal(text));
    }
}

#[test]
fn columns_can_be_chosen_by_their_titles() {
    let text = b"Etternavn,Fornavn,ID,Elevnr\nWei,Li,1,007";
    let choice = Choice {
        name: vec!["fornavn".into(), "Etternavn".into()],
        id: Some("Elevnr".into()),
        email: None,
    };
    assert_eq!(
        read(text, &choice).unwrap(),
        [Student { name: "Li Wei".into(), id: Some("007".into()), email: None }]
    );
    assert!(
        read(text, &Choice { email: Some("Post".into()), ..choice })
            .unwrap_err()
            .message
            .contains("Post")
    );
}

#[test]
fn a_preview_offers_every_column_and_says_which_it_used() {
    // The titles, and the name, ID and address that were used.
    let shown = |text: &str| {
        let first = preview(text.as_bytes(), &Choice::default());
        assert_eq!(preview(text.as_bytes(), &first.used), first, "{text}");
        let Choice { name, id, email } = first.used;
        let used = [name.join("+"), id.unwrap_or_default(), email.unwrap_or_default()];
        format!("{} => {}", first.titles.join("|"), used.join("|"))
    };
    for (text, expected) in [
        ("Li Wei\nCher", " => ||"),
        (
            "Class 7b\nSurname,First name,Name,ID,\nWei,Li,,1,li@school.example\n,,Cher,2,c@school.example",
            "Surname|First name|Name|ID|Column 5 => First name+Surname|ID|Column 5",
        ),
        ("Name,Name\n,Li", "Name|Name (column 2) => Name (column 2)||"),
        ("007\tLi Wei\n008\tCher", "Column 1|Column 2 => Column 2|Column 1|"),
        ("Wei, Li\nRoca, Inês", "Column 1|Column 2 => Column 2+Column 1||"),
        ("Li;Wei\nInês;Roca", "Column 1|Column 2 => ||"),
        ("7b\nEtternavn;Fornavn;Elevnr\nWei;Li;007", "Etternavn|Fornavn|Elevnr => ||"),
    ] {
        assert_eq!(shown(text), expected);
    }

    let choose = |text: &str, name: &[&str], id: &str| {
        let name = name.iter().map(|&title| title.to_owned()).collect();
        read(text.as_bytes(), &Choice { name, id: Some(id.to_owned()), email: None }).unwrap()
    };
    let li =
        |id: Option<&str>| [Student { name: "Li Wei".into(), id: id.map(Into::into), email: None }];
    assert_eq!(choose("Wei;Li;4;007", &["Column 2", "column 1"], "Column 4"), li(Some("007")));
    assert_eq!(choose("Navn;Nr\nLi Wei;007", &["Column 1"], "Nr"), li(Some("007")));
    assert_eq!(choose("Name,Name,ID\nx,Li Wei,1", &["Name (column 2)"], ""), li(None));
}

/// A class in each code page, with commas between its names.
const CLASSES: [(&Encoding, &str); 13] = [
    (
        WINDOWS_1250,
        "Jiří Dvořák,Tomáš Černý,Kateřina Veselá,Zdeněk Růžička,Eliška Němcová,Ondřej Kučera,Lukáš Procházka,Anežka Křížová",
    ),
    (
        WINDOWS_1250,
        "Łukasz Wiśniewski,Małgorzata Wójcik,Paweł Dąbrowski,Michał Zieliński,Bożena Woźniak,Joanna Jabłońska,Rafał Król",
    ),
    (
        WINDOWS_1250,
        "Szőke Gergő,Szűcs Enikő,Tóth László,Kovács Győző,Németh Zsófia,Takács Lőrinc,Fehér Dezső",
    ),
    (
        WINDOWS_1251,
        "Иван Петров,Мария Смирнова,Алексей Кузнецов,Ольга Попова,Дмитрий Соколов,Анна Лебедева",
    ),
    (
        WINDOWS_1253,
        "Γιώργος Παπαδόπουλος,Μαρία Οικονόμου,Νίκος Γεωργίου,Ελένη Νικολάου,Κώστας Δημητρίου,Σοφία Βασιλείου",
    ),
    (
        WINDOWS_1254,
        "Ayşe Yılmaz,Çağla Şahin,İbrahim Doğan,Gökhan Yıldız,Barış Aydın,Tuğba Kılıç,Özgür Güneş",
    ),
    (WINDOWS_1255, "דוד כהן,שרה לוי,יוסף מזרחי,רחל פרץ,משה ביטון,נועה אברהם"),
    (WINDOWS_1256, "محمد علي,فاطمة حسن,أحمد إبراهيم,مريم خالد,يوسف عمر,سارة محمود"),
    (
        WINDOWS_1257,
        "Jānis Bērziņš,Līga Kalniņa,Mārtiņš Ozoliņš,Kristīne Liepiņa,Pēteris Krūmiņš,Dāvis Eglītis",
    ),
    (SHIFT_JIS, "佐藤 太郎,鈴木 花子,高橋 健,田中 美咲,伊藤 翔太,渡辺 さくら"),
    (GBK, "王伟,李娜,张敏,刘洋,陈静,杨磊,赵丽,黄强,周杰,吴秀英"),
    (EUC_KR, "김민준,이서연,박지훈,최수빈,정도윤,강하은,조현우,윤지민,장예준,임서현"),
    (BIG5, "陳怡君,林志明,黃淑芬,張家豪,李雅婷,王俊傑,吳美玲,劉建宏,蔡佳蓉,楊宗翰"),
];

/// The names as they come out of a table in that encoding, or the refusal.
fn through(encoding: &'static Encoding, names: &[&str]) -> Result<Vec<String>, String> {
    let text = format!("Name\r\n{}\r\n", names.join("\r\n"));
    let (bytes, _, is_lossy) = encoding.encode(&text);
    assert!(!is_lossy, "{text} is not {}", encoding.name());
    let students = read(&bytes, &Choice::default()).map_err(|error| error.to_string())?;
    Ok(students.into_iter().map(|student| student.name).collect())
}

#[test]
fn a_class_in_any_code_page_keeps_its_names() {
    for (encoding, names) in CLASSES {
        let names = Vec::from_iter(names.split(','));
        assert_eq!(through(encoding, &names).expect(names[0]), names);
    }
}

#[test]
fn part_of_such_a_class_is_read_rightly_or_refused_with_the_remedy() {
    for (encoding, names) in CLASSES {
        let names = Vec::from_iter(names.split(','));
        for part in (2..names.len()).flat_map(|count| names.windows(count)) {
            match through(encoding, part) {
                Ok(read) => assert_eq!(read, part),
                Err(why) => assert!(why.contains("encoding") && why.contains("(UTF-8)"), "{why}"),
            }
        }
    }
    assert!(through(WINDOWS_1251, &["Иван Петров"]).unwrap_err().contains("cannot be told"));
    let joined = ["Name\nInês Roca\nJosé Muñoz\n".as_bytes(), b"J\xf6rg Berg"].concat();
    assert!(refusal(joined).contains("cannot be told"));
}

#[test]
fn western_names_are_kept_however_few_and_however_mixed() {
    let names = "Inês Roca,Søren Kjær,José Muñoz,Hélène Lefèvre,Jörg Weiß,João Simões,Niccolò Cantù,Åsa Sjöström,\
        Zoë O’Neil,Päivi Määttä,François Lebœuf,Mª Ángeles Peña,Conceição Araújo,Mònica Marçal,Seán Ó Súilleabháin,\
        ÉLODIE CÔTÉ,Anaïs Noël,Bjørn Sæther,Miloš Žagar";
    let names = Vec::from_iter(names.split(','));
    let icelandic = ["Guðrún Þórðardóttir", "Sigríður Jónsdóttir", "Þór Guðmundsson"];
    let parts = (1..=names.len()).flat_map(|count| names.windows(count));
    for part in parts.chain([&icelandic[..], &icelandic[..1]]) {
        assert_eq!(through(WINDOWS_1252, part).expect(part[0]), part);
    }
    let signs = "Nº;Nome;Notes\n1;Inês Roca;paid 5 € – «très bien», 3½ m², ¿Aprobado?";
    assert!(class(WINDOWS_1252.encode(signs).0)[0].starts_with("Inês Roca|"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn every_ordinary_spelling_of_a_table_gives_the_same_class(
        order in Just([0, 1, 2, 3, 4]).prop_shuffle(),
        separator in prop::sample::select(vec![",", ";", "\t", "|", ", "]),
        line_end in prop::sample::select(vec!["\n", "\r\n", "\r", "\n\n"]),
        above in prop::sample::select(vec!["", "Class list", "Course: EE 101, spring; 2026", "Students"]),
        encoding in 0..4,
        [quotes, shouts]: [bool; 2],
    ) {
        let titles = ["First name", "Last name", "ID number", "Email address", "Lab 1"];
        let titles = titles.map(|it| if shouts { it.to_uppercase() } else { it.to_owned() });
        let rows = [
            titles.each_ref().map(String::as_str),
            ["Inês", "O'Neil", "007", "ines@school.example", "9.5"],
            [""; 5],
            ["Jörg", "von Berg", "", "", "7"],
        ];
        let cell = |text: &str| if quotes { format!("\"{text}\"") } else { text.to_owned() };
        let lines = rows.map(|row| order.map(|index| cell(row[index])).join(separator));
        let text = format!("{above}{line_end}{}", lines.join(line_end));
        let bytes = match encoding {
            0 => text.into_bytes(),
            1 => format!("\u{feff}{text}").into_bytes(),
            2 => format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            _ => text.chars().map(|it| it as u8).collect(),
        };
        prop_assert_eq!(class(bytes), ["Inês O'Neil|007|ines@school.example", "Jörg von Berg||"]);
    }

    #[test]
    fn any_text_gives_students_on_one_line_each_or_an_error(text in "(Name|ID|Email|sep=|[a-c1ö@.<>()\"',;\t\n\r =#-]){0,60}") {
        let first = preview(text.as_bytes(), &Choice::default());
        prop_assert_eq!(&read(text.as_bytes(), &first.used), &first.students);
        for student in first.students.unwrap_or_default() {
            prop_assert!(!student.name.is_empty() && !student.name.contains(char::is_control));
        }
    }
}
