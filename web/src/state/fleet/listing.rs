//! The table of boards: which it lists, which page of them it shows, and which are ticked.

use std::collections::BTreeSet;

use tussock_api::Uuid;
use tussock_api::fleet::Selection;

use crate::state::format;
use crate::state::words::slug;

/// The rows in one page of a table.
pub const PAGE: u32 = 50;

/// A page of a table, by its first row.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Page(pub u32);

impl Page {
    pub fn query(self) -> String {
        format!("offset={}&limit={PAGE}", self.0)
    }

    /// The last page stands in for one that the table has shrunk away from.
    pub fn within(self, total: u32) -> Page {
        Page(self.0.min(total.saturating_sub(1) / PAGE * PAGE))
    }

    pub fn previous(self) -> Option<Page> {
        self.0.checked_sub(PAGE).map(Page)
    }

    pub fn next(self, total: u32) -> Option<Page> {
        (self.0 + PAGE < total).then_some(Page(self.0 + PAGE))
    }

    pub fn describe(self, total: u32, noun: &str) -> String {
        let [first, last] = [self.0 + 1, total.min(self.0 + PAGE)].map(|n| format::count(n.into()));
        format!("{first}–{last} of {}", format::counted(total.into(), noun))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listing {
    filter: Selection,
    pub page: Page,
    ticked: BTreeSet<Uuid>,
}

impl Listing {
    pub fn filter(&self) -> &Selection {
        &self.filter
    }

    /// Ticks go, so that no edit reaches a board that the filter hides.
    pub fn refilter(&mut self, change: impl FnOnce(&mut Selection)) {
        change(&mut self.filter);
        (self.page, self.ticked) = Default::default();
    }

    pub fn path(&self) -> String {
        let Selection { group, tags, search, status, hash, .. } = &self.filter;
        let search = search.as_deref().map(str::trim).filter(|text| !text.is_empty());
        let status = status.map(slug);
        let conditions = [
            ("search", search),
            ("group", group.as_deref()),
            ("tag", tags.first().map(String::as_str)),
            ("status", status.as_deref()),
            ("hash", hash.as_deref()),
        ];
        let mut path = format!("/fleet/boards?{}", self.page.query());
        for (name, value) in conditions {
            path.extend(value.map(|value| format!("&{name}={}", escape(value))));
        }
        path
    }

    pub fn ticked(&self) -> &BTreeSet<Uuid> {
        &self.ticked
    }

    /// Ticks them all, or if they all are, clears them.
    pub fn toggle(&mut self, boards: &[Uuid]) {
        if boards.iter().all(|board| self.ticked.contains(board)) {
            self.ticked.retain(|board| !boards.contains(board));
        } else {
            self.ticked.extend(boards);
        }
    }

    /// What an edit applies to: the ticked boards, or with none, all that pass the filter.
    pub fn selection(&self) -> Selection {
        if self.ticked.is_empty() {
            let search = self.filter.search.as_deref().map(|text| text.trim().to_owned());
            Selection { search: search.filter(|text| !text.is_empty()), ..self.filter.clone() }
        } else {
            Selection { boards: Some(Vec::from_iter(self.ticked.clone())), ..Selection::default() }
        }
    }
}

pub fn escape(text: &str) -> String {
    let escape = |byte: u8| match byte {
        b'-' => "-".into(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(escape).collect()
}

#[cfg(test)]
mod tests {
    use tussock_api::fleet::Status;

    use super::*;

    #[test]
    fn a_search_cannot_add_conditions_of_its_own() {
        let mut listing = Listing::default();
        listing.refilter(|filter| {
            filter.search = Some(" é&limit=9 ".into());
            filter.status = Some(Status::Offline);
        });
        let query = "offset=0&limit=50&search=%C3%A9%26limit%3D9&status=offline";
        assert_eq!(listing.path(), format!("/fleet/boards?{query}"));
    }

    #[test]
    fn a_new_filter_returns_to_the_first_page_and_forgets_the_ticks() {
        let boards = [1, 2].map(Uuid::from_u128);
        let mut listing = Listing { page: Page(100), ..Listing::default() };
        listing.toggle(&boards[..1]);
        listing.toggle(&boards);
        assert_eq!(listing.selection().boards, Some(boards.into()));
        listing.refilter(|filter| filter.group = Some("north".into()));
        assert_eq!((listing.page, &listing.selection()), (Page(0), listing.filter()));
    }

    #[test]
    fn pages_end_with_the_table() {
        assert_eq!([Page(0).next(50), Page(0).next(51)], [None, Some(Page(50))]);
        assert_eq!([0, 50, 101].map(|total| Page(100).within(total).0), [0, 0, 100]);
        assert_eq!(Page(4950).describe(4990, "board"), "4,951–4,990 of 4,990 boards");
    }
}
