use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::TempDir;

pub const MIB: u64 = 1 << 20;

pub fn repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// `line` is split at spaces. The environment is empty, so that no test can find a real cluster.
pub fn command(line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_memgap"));
    command
        .args(line.split_whitespace())
        .env_clear()
        .env("HOME", "/nonexistent")
        .env("AWS_EC2_METADATA_DISABLED", "true")
        .current_dir(repo(""));
    command
}

#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub out: String,
    pub err: String,
}

pub fn run(line: &str) -> Run {
    run_with(line, "")
}

pub fn run_with(line: &str, input: impl AsRef<[u8]>) -> Run {
    finish(&mut command(line), input)
}

pub fn finish(command: &mut Command, input: impl AsRef<[u8]>) -> Run {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // A command that fails early never reads it.
    let _ = child.stdin.take().unwrap().write_all(input.as_ref());
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run {
        status: output.status.code().unwrap(),
        out: text(output.stdout),
        err: text(output.stderr),
    }
}

impl Run {
    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.status, 0, "{self:?}");
        serde_json::from_str(&self.out).unwrap()
    }

    /// Whatever the line breaks and the column widths.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        let all = format!("{} {}", self.out, self.err)
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        assert!(
            all.contains(text),
            "{text:?} is not in:\n{}{}",
            self.out,
            self.err
        );
        self
    }

    #[track_caller]
    pub fn fails_with(&self, texts: &[&str]) {
        assert_eq!((self.status, self.err.lines().count()), (1, 1), "{self:?}");
        texts
            .iter()
            .for_each(|text| assert!(self.err.contains(text), "{text:?} is not in {self:?}"));
    }
}

/// Those that `memgap --help` lists.
pub fn commands() -> Vec<String> {
    let help = run("-h").out;
    let lines = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let entries = lines.take_while(|line| !line.is_empty());
    entries
        .filter(|line| !line.starts_with("   "))
        .map(|line| line.split_whitespace().next().unwrap().to_owned())
        .filter(|command| command != "help")
        .collect()
}

/// Each flag of a command, with its whole entry in the help as one line.
pub fn flag_definitions(command: &str) -> Vec<(String, String)> {
    let mut definitions: Vec<(String, String)> = Vec::new();
    for line in run(&format!("{command} -h")).out.lines() {
        let words: Vec<&str> = line.split_whitespace().collect();
        if line.starts_with("  -") || line.starts_with("      --") {
            let flag = words.iter().find(|word| word.starts_with("--")).unwrap();
            definitions.push((flag.trim_end_matches('.').to_owned(), words.join(" ")));
        } else if line.starts_with("        ")
            && let Some((_, definition)) = definitions.last_mut()
        {
            *definition += &format!(" {}", words.join(" "));
        }
    }
    definitions
}

/// Waits for a condition. The deadline is far off, so that only a real failure reaches it.
#[track_caller]
pub fn eventually(what: &str, mut is_true: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(90);
    while !is_true() {
        assert!(Instant::now() < deadline, "still waiting for: {what}");
        thread::sleep(Duration::from_millis(25));
    }
}

pub struct Server {
    pub child: Child,
    pub address: String,
    log: Arc<Mutex<String>>,
}

pub struct Reply {
    pub status: u16,
    pub headers: ureq::http::HeaderMap,
    pub body: Vec<u8>,
}

impl Server {
    pub fn start(flags: &str) -> Self {
        Self::of(&mut command(&format!(
            "serve --web.listen-address 127.0.0.1:0 {flags}"
        )))
    }

    pub fn of(command: &mut Command) -> Self {
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let log = Arc::<Mutex<String>>::default();
        let kept = Arc::clone(&log);
        let mut lines = BufReader::new(child.stderr.take().unwrap())
            .lines()
            .map(Result::unwrap)
            .inspect(move |line| {
                eprintln!("{line}");
                kept.lock().unwrap().push_str(&format!("{line}\n"));
            });
        let address = lines.find_map(|line| Some(line.split_once("address=")?.1.to_owned()));
        thread::spawn(move || lines.for_each(drop));
        Self {
            child,
            address: address.unwrap(),
            log,
        }
    }

    /// All that it has logged so far.
    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    #[track_caller]
    pub fn wait_for_log(&self, text: &str) {
        eventually(text, || self.log().contains(text));
    }

    #[track_caller]
    pub fn wait_until_ready(&self) {
        eventually("/readyz", || self.get("/readyz", &[]).status == 200);
    }

    pub fn get(&self, route: &str, headers: &[(&str, &str)]) -> Reply {
        let agent = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .build()
            .new_agent();
        let request = agent.get(format!("http://{}{route}", self.address));
        let reply = headers
            .iter()
            .fold(request, |request, &(name, value)| {
                request.header(name, value)
            })
            .call()
            .unwrap();
        let (head, body) = reply.into_parts();
        Reply {
            status: head.status.as_u16(),
            headers: head.headers,
            body: body
                .into_with_config()
                .limit(1 << 30)
                .read_to_vec()
                .unwrap(),
        }
    }

    pub fn scrape(&self) -> Scrape {
        let reply = self.get("/metrics", &[]);
        assert_eq!(reply.status, 200);
        Scrape::parse(reply.text())
    }

    /// How many entries a folder of `/proc/PID` has.
    pub fn count(&self, folder: &str) -> usize {
        fs::read_dir(format!("/proc/{}/{folder}", self.child.id()))
            .unwrap()
            .count()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Reply {
    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }
}

pub struct Scrape {
    pub text: String,
    /// By name and labels, as written.
    pub samples: BTreeMap<String, f64>,
}

impl Scrape {
    pub fn parse(text: &str) -> Self {
        let mut samples = BTreeMap::new();
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            let (series, rest) = line.split_at(
                line.rfind('}')
                    .map_or_else(|| line.find(' ').unwrap(), |end| end + 1),
            );
            let value: f64 = rest.split_whitespace().next().unwrap().parse().unwrap();
            assert!(
                value.is_finite() && samples.insert(series.to_owned(), value).is_none(),
                "{line}"
            );
        }
        Self {
            text: text.to_owned(),
            samples,
        }
    }

    pub fn all(&self, name: &str, labels: &[(&str, &str)]) -> Vec<f64> {
        let has = |series: &str, (key, value): &(&str, &str)| {
            ["{", ","]
                .iter()
                .any(|start| series.contains(&format!("{start}{key}=\"{value}\"")))
        };
        let is_wanted = |series: &str| {
            series.split('{').next() == Some(name) && labels.iter().all(|label| has(series, label))
        };
        self.samples
            .iter()
            .filter(|(series, _)| is_wanted(series))
            .map(|(_, &value)| value)
            .collect()
    }

    #[track_caller]
    pub fn value(&self, name: &str, labels: &[(&str, &str)]) -> Option<f64> {
        let all = self.all(name, labels);
        assert!(all.len() <= 1, "{name} {labels:?}: {all:?}");
        all.first().copied()
    }
}

/// A made-up node: a cgroup tree, and a file of the pods on it.
pub struct Node {
    folder: TempDir,
    pub is_v2: bool,
}

impl Node {
    pub fn new(is_v2: bool) -> Self {
        let node = Self {
            folder: TempDir::new().unwrap(),
            is_v2,
        };
        node.cgroup("", 512 * MIB);
        if is_v2 {
            node.write("", "cgroup.controllers", "cpu memory\n");
        }
        node
    }

    pub fn path(&self, cgroup: &str) -> PathBuf {
        self.folder
            .path()
            .join(if self.is_v2 {
                "cgroup"
            } else {
                "cgroup/memory"
            })
            .join(cgroup)
    }

    pub fn write(&self, cgroup: &str, file: &str, text: &str) {
        fs::create_dir_all(self.path(cgroup)).unwrap();
        fs::write(self.path(cgroup).join(file), text).unwrap();
    }

    /// One that holds RSS and nothing else.
    pub fn cgroup(&self, cgroup: &str, rss: u64) {
        if self.is_v2 {
            self.write(
                cgroup,
                "memory.stat",
                &format!("anon {rss}\nfile 0\nshmem 0\ninactive_file 0\nactive_file 0\n"),
            );
            self.write(cgroup, "memory.current", &format!("{rss}\n"));
        } else {
            self.write(
                cgroup,
                "memory.stat",
                &format!(
                    "total_rss {rss}\ntotal_cache 0\ntotal_inactive_file 0\ntotal_active_file 0\n"
                ),
            );
            self.write(cgroup, "memory.usage_in_bytes", &format!("{rss}\n"));
        }
    }

    pub fn cgroup_flag(&self) -> String {
        format!(
            "--path.cgroup {}",
            self.folder.path().join("cgroup").display()
        )
    }

    /// Saves the pods, and returns the flags that name this node.
    pub fn with(&self, pods: &[Value]) -> String {
        let file = self.folder.path().join("pods.json");
        fs::write(&file, json!({"kind": "List", "items": pods}).to_string()).unwrap();
        format!("{} -f {}", self.cgroup_flag(), file.display())
    }

    /// Makes `count` pods with their cgroups.
    pub fn populate(&self, count: u32) -> Vec<Value> {
        let make = |number| {
            self.cgroup(&format!("kubepods/pod{}", uid(number)), 11 * MIB);
            self.cgroup(&container_cgroup(number), 10 * MIB);
            pod(number)
        };
        (1..=count).map(make).collect()
    }
}

pub fn uid(number: u32) -> String {
    format!("{number:08x}-1111-4222-8333-444444444444")
}

pub fn id(number: u32) -> String {
    format!("{:c>64}", format!("{number:08x}"))
}

pub fn container_cgroup(number: u32) -> String {
    format!("kubepods/pod{}/{}", uid(number), id(number))
}

/// `pod-NUMBER`, with one running container that has `id(number)`.
pub fn pod(number: u32) -> Value {
    json!({
        "kind": "Pod",
        "metadata": {"name": format!("pod-{number}"), "namespace": "test", "uid": uid(number)},
        "spec": {"nodeName": "n1", "containers": [{"name": "app", "resources": {"requests": {"memory": "20Mi"}, "limits": {"memory": "40Mi"}}}]},
        "status": {"phase": "Running", "containerStatuses": [running("app", number)]},
    })
}

pub fn running(name: &str, number: u32) -> Value {
    json!({"name": name, "containerID": format!("containerd://{}", id(number)), "state": {"running": {}}})
}
