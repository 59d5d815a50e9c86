//! A table inside a page. On a phone, each row of a wide one becomes a card.

use askama::Template;

use super::{Row, Table};
use crate::report::screen::{BOLD, PROBLEM, WARNING};

/// With more columns, a row doesn't fit a phone.
const MOST_NARROW_COLUMNS: usize = 5;
/// A word that is longer, as only a name is, may be broken anywhere. A figure never is.
const LONGEST_UNBROKEN_WORD: usize = 16;

/// Write it with `{{ table.html("class")|safe }}`. It escapes all of its own text.
#[derive(Template)]
#[template(path = "report/table/table.html")]
pub struct Html<'a> {
    table: &'a Table,
    class: &'a str,
    orders: &'a [Order],
}

/// Another order of a table's sections, which a click on a column's title chooses. It takes no script.
pub struct Order {
    title: &'static str,
    /// The place of each section.
    places: Vec<usize>,
}

impl Order {
    /// `keys` has one for each section, and the least comes first.
    pub fn by<K: Ord>(title: &'static str, keys: impl Iterator<Item = K>) -> Self {
        let mut sorted: Vec<(K, usize)> = keys.zip(0..).collect();
        sorted.sort();
        let mut places = vec![0; sorted.len()];
        for (place, (_, section)) in sorted.into_iter().enumerate() {
            places[section] = place;
        }
        Self { title, places }
    }
}

impl<'a> Html<'a> {
    /// A page can have one such table.
    pub fn sortable(self, orders: &'a [Order]) -> Self {
        Self { orders, ..self }
    }

    fn order_of(&self, title: &str) -> Option<usize> {
        self.orders.iter().position(|order| order.title == title)
    }

    /// A total, which is in no section, stays last.
    fn places_of(&self, rows: &[Row]) -> Vec<usize> {
        let section = rows[0].section.and_then(|number| number.checked_sub(1));
        let place = |order: &Order| {
            let own = section.and_then(|index| order.places.get(index as usize));
            own.copied().unwrap_or(order.places.len())
        };
        self.orders.iter().map(place).collect()
    }
}

impl Table {
    /// The page's style knows the class `numbered`.
    pub fn html<'a>(&'a self, class: &'a str) -> Html<'a> {
        Html {
            table: self,
            class,
            orders: &[],
        }
    }

    fn is_wide(&self) -> bool {
        self.columns.len() > MOST_NARROW_COLUMNS
    }

    fn sections(&self) -> impl Iterator<Item = &[Row]> {
        self.rows.chunk_by(|a, b| a.section == b.section)
    }

    /// The column that holds a row's link.
    fn name_column(&self) -> usize {
        let mut columns = self.columns.iter();
        columns.position(|each| each.title == "NAME").unwrap_or(0)
    }
}

impl Row {
    fn class(&self) -> &'static str {
        let classes = [(BOLD, "total"), (WARNING, "warning"), (PROBLEM, "problem")];
        let found = classes.into_iter().find(|(style, _)| *style == self.style);
        found.map_or("", |(_, class)| class)
    }
}

fn has_long_word(cell: &str) -> bool {
    cell.split(' ')
        .any(|word| word.len() > LONGEST_UNBROKEN_WORD)
}
