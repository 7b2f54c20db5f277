//! Finds the row of titles, and the columns that matter.

use crate::table::{Row, Table};
use crate::titles::{self, Meaning};
use crate::{Error, cells};

/// How far down the titles may be.
const TITLE_ROWS: usize = 50;

/// Columns by their titles, where those that would be found are not the ones meant.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    /// Several are joined in this order.
    pub name: Vec<String>,
    pub id: Option<String>,
    pub email: Option<String>,
}

pub struct Columns<'a> {
    pub titles: &'a Row,
    /// The parts of the name, given names first.
    pub parts: Vec<usize>,
    /// The whole name, for a row whose parts are empty.
    pub whole: Option<usize>,
    pub id: Option<usize>,
    pub email: Option<usize>,
    pub login: Option<usize>,
}

/// The rows below the titles, and the columns. Nothing if there are no titles.
pub fn find<'a>(
    tables: &'a [Table],
    choice: &Choice,
) -> Result<Option<(&'a [Row], Columns<'a>)>, Error> {
    let chosen = Vec::from_iter(choice.name.iter().chain(&choice.id).chain(&choice.email));
    let has =
        |row: &Row, title: &str| row.filled().any(|cell| cells::key(cell) == cells::key(title));
    let score = |row: &Row| {
        let known = row.filled().filter(|cell| titles::meaning(cell).is_some()).count();
        let is_about_someone = row.filled().any(|cell| cells::address(cell).is_some());
        if is_about_someone || !chosen.iter().all(|title| has(row, title)) {
            0
        } else {
            known + chosen.len()
        }
    };
    let candidates = tables.iter().flat_map(|table| {
        // One known word may be someone's name, so it is a title only if no row before it could be someone's.
        let is_titles = |index: &usize| match (score(&table.rows[*index]), &table.rows[*index]) {
            (0, _) => false,
            (1, row) if row.filled().any(titles::is_also_a_name) => false,
            (1, row) => {
                row.filled().count() == 1
                    || table.rows[..*index]
                        .iter()
                        .all(|above| above.filled().count() < row.filled().count())
            }
            _ => true,
        };
        Vec::from_iter(
            (0..table.rows.len().min(TITLE_ROWS))
                .filter(is_titles)
                .map(|index| &table.rows[index..]),
        )
    });
    // The earliest of the best. A title of the whole sheet may be one known word too, but has fewer cells.
    let best = candidates.min_by_key(|rows| {
        (usize::MAX - score(&rows[0]), rows[0].filled().count() < 2, rows[0].line)
    });
    match best.and_then(|rows| rows.split_first()) {
        Some((titles, rows)) => Ok(Some((rows, Columns::new(titles, rows, choice)?))),
        None if chosen.is_empty() => Ok(None),
        None => Err(Error::new(format!(
            "No row has all of the titles {chosen:?}. Check their spelling."
        ))),
    }
}

impl<'a> Columns<'a> {
    fn new(titles: &'a Row, rows: &[Row], choice: &Choice) -> Result<Self, Error> {
        let column = |index: usize| {
            rows.iter().map(move |row| row.cells.get(index).map_or("", String::as_str))
        };
        let is_used = |index: usize| !column(index).all(cells::is_nothing);
        let called = |title: &String| {
            titles.cells.iter().position(|cell| cells::key(cell) == cells::key(title))
        };
        let best = |wanted: Meaning| {
            let ranks = titles.cells.iter().enumerate().filter_map(|(index, title)| {
                titles::meaning(title)
                    .filter(|(meaning, _)| *meaning == wanted)
                    .map(|(_, rank)| (!is_used(index), rank, index))
            });
            let mut ranks = Vec::from_iter(ranks);
            ranks.sort_unstable();
            match ranks[..] {
                [(false, rank, a), (false, same, b), ..]
                    if rank == same && column(a).ne(column(b)) =>
                {
                    let title = &titles.cells[a];
                    Err(Error::at(
                        titles.line,
                        format!("Two columns are called {title:?}. Rename or remove one."),
                    ))
                }
                _ => Ok(ranks.first().map(|(.., index)| *index)),
            }
        };
        let chosen_or = |title: &Option<String>, meaning| {
            title.as_ref().map_or_else(|| best(meaning), |title| Ok(called(title)))
        };

        let (mut parts, mut whole) = (Vec::from_iter(choice.name.iter().filter_map(called)), None);
        if let [only] = parts[..] {
            (parts, whole) = (Vec::new(), Some(only));
        } else if parts.is_empty() {
            let (mut first, mut last) = (best(Meaning::First)?, best(Meaning::Last)?);
            whole = best(Meaning::Name)?;
            // `Name` beside `Vorname` is the family name, and `Nombre` beside `Apellidos` the given one, unless it holds both.
            if let (Some(name), Some(part), true) =
                (whole, first.or(last), first.is_none() || last.is_none())
            {
                if column(name).zip(column(part)).all(|(name, part)| name.contains(part)) {
                    (first, last) = (None, None);
                } else {
                    (first, last, whole) = (first.or(whole), last.or(whole), None);
                }
            }
            parts.extend([first, last, last.and(best(Meaning::SecondLast)?)].into_iter().flatten());
        }
        let (id, login) = (chosen_or(&choice.id, Meaning::Id)?, best(Meaning::Login)?);
        let mut email = chosen_or(&choice.email, Meaning::Email)?;

        let is_unknown = |index: &usize| {
            titles::meaning(&titles.cells[*index]).is_none() && ![id, email].contains(&Some(*index))
        };
        let unknown = Vec::from_iter(
            (0..titles.cells.len()).filter(is_unknown).filter(|index| is_used(*index)),
        );
        let mostly = |index: usize, test: &dyn Fn(&str) -> bool| {
            2 * column(index).filter(|cell| test(cell)).count() > rows.len()
        };
        let addresses = Vec::from_iter(
            unknown.iter().filter(|index| mostly(**index, &|cell| cells::address(cell).is_some())),
        );
        if let ([only], None) = (&addresses[..], email) {
            email = Some(**only).filter(|index| !is_someone_elses(&titles.cells[*index]));
        }
        let is_name = |cell: &str| {
            cell.contains(' ') && cell.chars().all(|it| it.is_alphabetic() || " ,.'-".contains(it))
        };
        let is_varied = |index: usize| column(index).any(|cell| Some(cell) != column(index).next());
        let unnamed = unknown.iter().find(|index| mostly(**index, &is_name) && is_varied(**index));
        if let (Some(index), true, None) = (unnamed, parts.is_empty(), whole) {
            let title = &titles.cells[*index];
            return Err(Error::at(
                titles.line,
                format!(
                    "No title says which column has the names. If it is {title:?}, choose it, or call it Name."
                ),
            ));
        }
        Ok(Columns { titles, parts, whole, id, email, login })
    }
}

fn is_someone_elses(title: &str) -> bool {
    let others = "parent guardian contact teacher tutor mother father eltern erziehung lehr responsa professeur enseignant padre madre profesor encarregado";
    others.split(' ').any(|word| cells::key(title).contains(word))
}
