//! A store for a test: a real Prometheus, or a recording that memgap reads by itself.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, thread};

use flate2::read::GzDecoder;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::repo;

/// Mark a test that starts a Prometheus `#[ignore = "needs Prometheus"]`.
pub struct Store {
    pub url: String,
    child: Option<Child>,
    _folder: TempDir,
}

impl Store {
    /// Serves an archive with a `tsdb` folder, named from the repository's root.
    pub fn of_archive(path: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let mut tar = Command::new("tar");
        succeed(tar.arg("-xzf").arg(repo(path)).current_dir(&folder));
        Self::start(folder, &[])
    }

    /// Serves lines of `name{labels} value seconds`, with `flags` for Prometheus.
    pub fn of_samples(lines: &str, flags: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("samples"), format!("{lines}# EOF\n")).unwrap();
        let arguments =
            "tsdb create-blocks-from openmetrics --max-block-duration=2000h samples tsdb";
        let mut promtool = Command::new(program("promtool"));
        succeed(promtool.args(arguments.split(' ')).current_dir(&folder));
        Self::start(folder, flags)
    }

    /// The same lines, for a test of memgap's logic. It needs no Prometheus.
    pub fn of_recording(lines: &str) -> Self {
        let mut all: BTreeMap<&str, String> = BTreeMap::new();
        for line in lines.lines() {
            let (rest, second) = line.rsplit_once(' ').unwrap();
            let (series, value) = rest.rsplit_once(' ').unwrap();
            let samples = all.entry(series).or_default();
            samples.extend([",[", second, ",\"", value, "\"]"]);
        }
        let row = |(series, samples): (&str, String)| {
            format!(
                r#"{{"metric":{},"values":[{}]}}"#,
                labels_in_json(series),
                &samples[1..]
            )
        };
        let rows = Vec::from_iter(all.into_iter().map(row)).join(",");
        Self::of_reply(format!(
            r#"{{"status":"success","data":{{"resultType":"matrix","result":[{rows}]}}}}"#
        ))
    }

    /// The part of a recording that `recordings/history/export-series` has written. It needs no Prometheus.
    pub fn of_export(folder: &str) -> Self {
        Self::of_reply(exported(folder))
    }

    fn of_reply(reply: String) -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("series.json");
        fs::write(&path, reply).unwrap();
        Self {
            url: format!("file:{}", path.display()),
            child: None,
            _folder: folder,
        }
    }

    fn start(folder: TempDir, flags: &[&str]) -> Self {
        File::create(folder.path().join("prometheus.yml")).unwrap();
        let mut child = Command::new(program("prometheus"))
            .args([
                "--config.file=prometheus.yml",
                "--storage.tsdb.path=tsdb",
                "--storage.tsdb.retention.time=100y",
                "--web.listen-address=127.0.0.1:0",
            ])
            .args(flags)
            .current_dir(&folder)
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
        let mut address = None;
        let mut is_ready = false;
        while !is_ready || address.is_none() {
            let line = log.next().unwrap().unwrap();
            is_ready |= line.contains("Server is ready");
            if line.contains("Listening on") {
                let (_, rest) = line.split_once("address=").unwrap();
                address = rest.split(' ').next().map(str::to_owned);
            }
        }
        thread::spawn(move || log.for_each(drop));
        Self {
            url: format!("http://{}", address.unwrap()),
            child: Some(child),
            _folder: folder,
        }
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

/// A reply of the query API.
pub fn exported(folder: &str) -> String {
    let file = File::open(repo(folder).join("series.json.gz")).unwrap();
    io::read_to_string(GzDecoder::new(file)).unwrap()
}

/// `series` is as in `name{label="value"}`, whose strings are escaped as JSON's are.
fn labels_in_json(series: &str) -> Value {
    let (name, mut rest) = series.split_once('{').unwrap();
    let mut labels = json!({"__name__": name});
    while let Some((label, after)) = rest.split_once('=') {
        let mut values = serde_json::Deserializer::from_str(after).into_iter::<Value>();
        labels[label.trim_start_matches(',')] = values.next().unwrap().unwrap();
        rest = &after[values.byte_offset()..];
    }
    labels
}

/// Debian's build, where `tests/cluster/install` has unpacked it, or else the one on the PATH.
pub fn program(name: &str) -> PathBuf {
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let cache = cache.unwrap_or_else(|| env::home_dir().unwrap().join(".cache"));
    let tools = env::var_os("LAB_TOOLS").map_or(cache.join("k8s-lab"), PathBuf::from);
    let installed = tools.join("deb/usr/bin").join(name);
    if installed.exists() {
        return installed;
    }
    Path::new(name).to_owned()
}

pub fn succeed(command: &mut Command) {
    let output = command.output();
    assert!(
        output.as_ref().is_ok_and(|output| output.status.success()),
        "{command:?} (tests/cluster/install installs it): {output:?}"
    );
}
