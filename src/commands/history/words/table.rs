//! A table that is not yet laid out.

pub struct Table {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<String>>,
}

pub struct Column {
    pub title: String,
    pub is_figure: bool,
}

impl Table {
    /// A title that starts with `>` heads a column of figures.
    pub fn new(titles: &[&str]) -> Self {
        let columns = titles.iter().map(|title| Column {
            title: title.trim_start_matches('>').to_owned(),
            is_figure: title.starts_with('>'),
        });
        Self {
            columns: columns.collect(),
            rows: Vec::new(),
        }
    }
}
