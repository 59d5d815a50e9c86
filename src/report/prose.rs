//! A sentence on a page.

use askama::Template;

/// Write it with `{{ prose(text)|safe }}`. It escapes all of its text, and sets what stands in backticks as code.
#[derive(Template)]
#[template(
    ext = "html",
    source = "{% for part in text.split('`') %}\
        {% if loop.index0 % 2 == 1 %}<code>{{ part }}</code>{% else %}{{ part }}{% endif %}\
    {% endfor %}"
)]
pub struct Prose<'a> {
    text: &'a str,
}

pub fn prose(text: &str) -> Prose<'_> {
    Prose { text }
}
