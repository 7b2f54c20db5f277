//! What columns are called in English, German, French, Spanish and Portuguese, as [`cells::key`] spells it.

use crate::cells;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    /// The whole name. Beside a column with one part of the name, some of these mean the other part.
    Name,
    First,
    Last,
    SecondLast,
    Id,
    Email,
    /// It may be an address, and serves as an ID where there is nothing else.
    Login,
}

/// In each list, an earlier title is preferred to a later one.
const TITLES: [(Meaning, &str); 7] = [
    (
        Meaning::Name,
        "fullname studentfullname studentname nameofstudent vollstandigername schulername vorundnachname nomcomplet nomdeleleve \
         nomdeletudiant nometprenom prenometnom nombrecompleto nombreyapellidos nombreyapellido apellidosynombre apellidosynombres \
         nombredelalumno nombredelestudiante nomecompleto nomedoaluno nomedoestudante firstnamelastname firstnamesurname \
         lastnamefirstname lastfirst namevorname nachnamevorname vornamenachname nomprenom prenomnom apellidosnombre \
         name names namen nom noms nombre nombres nome nomes displayname anzeigename student students pupil pupils learner participant \
         schuler schulerin studentin studierende studierender teilnehmer teilnehmerin eleve eleves etudiant etudiante etudiants \
         alumno alumnoa alumna alumnos estudiante estudiantes aluno alunoa aluna alunos estudante estudantes",
    ),
    (
        Meaning::First,
        "firstname firstnames givenname givennames forename forenames first fname vorname vornamen rufname prenom prenoms \
         primernombre nombredepila primeironome nomeproprio prenome",
    ),
    (
        Meaning::Last,
        "lastname lastnames surname familyname last lname nachname familienname zuname nomdefamille apellidos apellido \
         primerapellido apellido1 apellidopaterno sobrenome sobrenomes apelido apelidos ultimonome",
    ),
    (Meaning::SecondLast, "segundoapellido apellido2 apellidomaterno"),
    (
        Meaning::Id,
        "sisuserid sisid studentid studentidnumber studentnumber studentno idnumber orgdefinedid pupilid candidatenumber rollnumber \
         matrikelnummer matrikelnr matrnr schulernummer schulernr schulerid idnummer idnr numerodidentification numeroetudiant \
         numerodetudiant noetudiant netudiant numeroeleve numerodeleve codeetudiant matricule ine numerodeid \
         numerodeidentificacion numerodeestudiante numerodealumno numerodematricula iddeestudiante iddelestudiante iddelalumno nia \
         numerodeidentificacao numerodealuno numerodoaluno numerodeestudante iddoaluno matricula \
         identifier identifiant identificador identificacion identificacao kennung userid id",
    ),
    (
        Meaning::Email,
        "schoolemail email emailaddress emailaddresses emails mail mailaddress emailid emailadresse mailadresse adresseemail adressemail \
         adressedecourriel adressecourriel adresseelectronique courriel mel correo correoelectronico direcciondecorreo \
         direcciondecorreoelectronico direcciondeemail enderecodeemail enderecoeletronico correioeletronico correioelectronico \
         enderecodecorreioeletronico",
    ),
    (
        Meaning::Login,
        "sisloginid loginid login username user benutzername anmeldename nomdutilisateur nombredeusuario usuario nomedeusuario \
         nomedeutilizador",
    ),
];

/// What gradebooks put where a name would be, in rows that are about nobody.
const LABELS: &str = "pointspossible points maxpoints date duedate classaverage average overallaverage mean median total totals sum \
    count punkte moglichepunkte datum durchschnitt klassendurchschnitt gesamt summe anzahl pointspossibles moyenne moyennedelaclasse \
    puntos puntosposibles fecha promedio mediadelaclase pontos pontospossiveis data media mediadaturma";

/// The student that Canvas adds to a course for its teacher to try things as.
const TEST_STUDENTS: &str = "studenttest teststudent";

/// What a title means, and its place in the order of preference.
pub fn meaning(title: &str) -> Option<(Meaning, usize)> {
    if title.contains('@') || title.len() > 80 {
        return None;
    }
    let look_up = |key: &str| {
        TITLES
            .iter()
            .find_map(|(meaning, all)| Some((*meaning, all.split(' ').position(|it| it == key)?)))
    };
    // Such as `Student first name` and `Email (school)`. A title that needs no such help is preferred.
    let (key, bare) = (cells::key(title), cells::key(title.split('(').next().unwrap_or(title)));
    let loosely =
        || look_up(bare.strip_prefix("student").unwrap_or(&bare)).or_else(|| look_up(&bare));
    look_up(&key).or_else(|| loosely().map(|(meaning, rank)| (meaning, rank + 100)))
}

pub fn is_also_a_name(cell: &str) -> bool {
    ["nia", "ine", "mel", "last"].contains(&cells::key(cell).as_str())
}

pub fn is_label(cell: &str) -> bool {
    let key = cells::key(cell);
    LABELS.split(' ').any(|label| label == key)
}

pub fn is_test_student(name: &str) -> bool {
    let key = cells::key(name);
    TEST_STUDENTS.split(' ').any(|it| it == key)
}
