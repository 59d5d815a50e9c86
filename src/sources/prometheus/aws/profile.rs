//! The chosen profile in the files of the AWS command line.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{env, fs};

use super::error::AwsError;

pub struct Profile(BTreeMap<String, String>);

impl Profile {
    pub fn chosen() -> Result<Self, AwsError> {
        let named = variable("AWS_DEFAULT_PROFILE").or_else(|| variable("AWS_PROFILE"));
        let name = named.as_deref().unwrap_or("default");
        let config = read("AWS_CONFIG_FILE", "config");
        let credentials = read("AWS_SHARED_CREDENTIALS_FILE", "credentials");
        // The later wins.
        let sections = [
            section(&config, &format!("profile {name}")),
            section(&config, name).filter(|_| name == "default"),
            section(&credentials, name),
        ];
        if named.is_some() && sections.iter().all(Option::is_none) {
            return Err(AwsError::UnknownProfile(name.to_owned()));
        }
        Ok(Self(sections.into_iter().flatten().flatten().collect()))
    }

    pub fn get(&self, key: &str) -> Option<String> {
        self.0.get(key).filter(|value| !value.is_empty()).cloned()
    }

    /// One that the environment can override.
    pub fn setting(&self, variable_name: &str, key: &str) -> Option<String> {
        variable(variable_name).or_else(|| self.get(key))
    }
}

pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// Neither file need exist.
fn read(variable_name: &str, usual_name: &str) -> String {
    let usual = || Some(env::home_dir()?.join(".aws").join(usual_name));
    let path = variable(variable_name).map(PathBuf::from).or_else(usual);
    let text = path.and_then(|path| fs::read_to_string(path).ok());
    text.unwrap_or_default()
}

fn section(text: &str, name: &str) -> Option<Vec<(String, String)>> {
    let mut lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    lines.find(|line| {
        let heading = line.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        heading.is_some_and(|(heading, _)| heading.trim().replace('"', "") == name)
    })?;
    let settings = lines
        .take_while(|line| !line.starts_with('['))
        .filter_map(|line| line.split_once('='))
        .map(|(key, value)| (key.trim().to_lowercase(), value.trim().to_owned()));
    Some(settings.collect())
}
