//! Keeps passwords, tokens and keys out of errors and logs.

use std::path::Path;

/// Longer than any name that a file system takes, and than the paths that people type.
const LONGEST_PATH: usize = 255;

/// For one address, with or without its scheme. A password may hold `/`, `#`, `?` or `@`, so all up to the last `@` goes.
pub fn without_password(address: &str) -> String {
    let Some((before, host)) = address.rsplit_once('@') else {
        return address.to_owned();
    };
    match before.split_once(':') {
        Some((scheme, rest)) if rest.starts_with("//") => format!("{scheme}://***@{host}"),
        Some(_) => format!("***@{host}"),
        None => address.to_owned(),
    }
}

/// For text in which a library may have quoted a URL.
pub fn without_passwords(text: &str) -> String {
    let words = text.split_inclusive(|c: char| c.is_whitespace() || c == '"');
    words
        .map(|word| match word.split_once("://") {
            Some((start, rest)) => start.to_owned() + &without_password(&format!("://{rest}")),
            None => word.to_owned(),
        })
        .collect()
}

/// Whether a file's contents were given in place of its path, as when CI keeps a kubeconfig in `$KUBECONFIG`.
pub fn is_contents(path: &Path) -> bool {
    let text = path.to_string_lossy();
    text.len() > LONGEST_PATH
        || ["\n", "\"", ": ", "-----"]
            .iter()
            .any(|sign| text.contains(sign))
}

/// For a path that the user gave.
pub fn shown_path(path: &Path) -> String {
    if is_contents(path) {
        return "(text that looks like a file's contents, not its path)".to_owned();
    }
    without_passwords(&path.to_string_lossy())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_goes_whatever_it_holds() {
        for password in ["pw", "a/b", "a#b", "a?b", "a@b", "12/b", "a://b"] {
            let url = format!("https://ada:{password}@host:1/path");
            assert_eq!(without_password(&url), "https://***@host:1/path");
            assert_eq!(
                without_password(&format!("ada:{password}@host")),
                "***@host"
            );
            assert_eq!(
                without_passwords(&format!(r#"{{"url":"{url}","user":"a@b"}} at http://c:1"#)),
                r#"{"url":"https://***@host:1/path","user":"a@b"} at http://c:1"#
            );
        }
    }
}
