//! Reads one cgroup's files into figures that mean the same on v1 and v2.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::error::{ParseError, ReadError};
use super::stat;
use super::tree::{Backing, Directory, Tree};
use crate::model::cgroup::{
    ContainerReading, Events, GroupReading, OomReading, Pressure, Usage, Version,
};
use crate::model::units::Bytes;

/// Four times the longest `memory.stat`. Of `cgroup.procs`, only the start matters.
pub(super) const MAX_FILE_BYTES: usize = 8 << 10;

pub struct Cgroup<'a> {
    tree: &'a Tree,
    path: &'a Path,
    directory: Directory<'a>,
    buffer: Vec<u8>,
}

impl<'a> Cgroup<'a> {
    pub fn open(tree: &'a Tree, path: &'a Path) -> Result<Self, ReadError> {
        Ok(Self {
            tree,
            path,
            directory: tree.open(path)?,
            buffer: vec![0; MAX_FILE_BYTES],
        })
    }

    /// None if the cgroup is an empty stand-in, as sandboxed runtimes leave on the host.
    pub fn container(&mut self) -> Result<Option<ContainerReading>, ReadError> {
        let mut usage = self.usage_with_kernel()?;
        if self.is_empty(&usage)? {
            return Ok(None);
        }
        let events = self.events()?;
        let (pressure, limit_hits) = match self.tree.version {
            Version::V1 => (Pressure::default(), self.failures()?),
            Version::V2 => {
                usage.stat.swap = self.optional("memory.swap.current", stat::size)?;
                let pressure = self.optional("memory.pressure", stat::pressure)?;
                (pressure.unwrap_or_default(), events.limit_hits)
            }
        };
        Ok(Some(ContainerReading {
            usage,
            peak: self.peak()?,
            pressure,
            oom_kills: events.oom_kills,
            limit_hits,
            may_swap: usage.stat.swap > Some(Bytes::ZERO) || self.may_swap()?,
        }))
    }

    pub fn group(&mut self) -> Result<GroupReading, ReadError> {
        let usage = self.usage_with_kernel()?;
        let events = self.events()?;
        let own_limit_hits = match (self.tree.version, events.limit_hits) {
            (Version::V1, _) => self.failures()?,
            (Version::V2, None | Some(0)) => events.limit_hits,
            (Version::V2, Some(_)) => {
                let own = self.optional("memory.events.local", stat::events)?;
                own.and_then(|own| own.limit_hits)
            }
        };
        Ok(GroupReading {
            usage,
            limit: self.limit()?,
            peak: self.peak()?,
            oom_kills: events.oom_kills,
            own_limit_hits,
        })
    }

    /// What tells of OOM kills: counters on v2, and on v1 little but how near the peak came to the limit.
    pub fn oom_reading(&mut self) -> Result<OomReading, ReadError> {
        let events = self.events()?;
        let mut reading = OomReading {
            oom_kills: events.oom_kills,
            ooms: events.ooms,
            ..OomReading::default()
        };
        match events.ooms {
            Some(0) => reading.own_ooms = Some(0),
            Some(_) => reading.own_ooms = self.key("memory.events.local", "oom")?,
            None => reading.peak = self.peak()?,
        }
        if events.ooms != Some(0) {
            reading.limit = self.limit()?;
        }
        Ok(reading)
    }

    /// The stat file first and the usage second, as the kubelet reads them.
    pub fn usage(&mut self) -> Result<Usage, ReadError> {
        let version = self.tree.version;
        let stat = self.optional("memory.stat", |text| stat::memory_stat(text, version))?;
        let stat = stat.ok_or(ReadError::Gone)?;
        if let Some(bytes) = self.optional(self.tree.usage_file(), stat::size)? {
            return Ok(Usage { bytes, stat });
        }
        // The v2 root has no usage file, and the kubelet takes this sum for it.
        match (stat.rss, stat.cache) {
            (Some(rss), Some(cache)) if self.path.as_os_str().is_empty() => Ok(Usage {
                bytes: rss + cache,
                stat,
            }),
            _ => Err(ReadError::Gone),
        }
    }

    /// For any cgroup but the root, whose usage holds no kernel memory.
    pub fn usage_with_kernel(&mut self) -> Result<Usage, ReadError> {
        let mut usage = self.usage()?;
        if self.tree.version == Version::V1 {
            usage.stat.kernel = self.optional("memory.kmem.usage_in_bytes", stat::size)?;
            // With no such file, usage holds no kernel memory and none has to come off.
            usage.stat.reclaimable_kernel = usage.stat.kernel.or(Some(Bytes::ZERO));
        }
        Ok(usage)
    }

    pub fn limit(&mut self) -> Result<Option<Bytes>, ReadError> {
        self.bound(self.tree.by_version("memory.limit_in_bytes", "memory.max"))
    }

    /// What Docker's `--memory-reservation` and systemd's `MemoryLow` and `MemoryMin` set.
    pub fn reservation(&mut self) -> Result<Option<Bytes>, ReadError> {
        let tree = self.tree;
        let low = self.bound(tree.by_version("memory.soft_limit_in_bytes", "memory.low"))?;
        let min = self.bound("memory.min")?;
        Ok(low.max(min).filter(|&bytes| bytes > Bytes::ZERO))
    }

    /// Whether a process is in this very cgroup. None in a copy made without that file.
    pub fn has_processes(&mut self) -> Result<Option<bool>, ReadError> {
        self.optional("cgroup.procs", |text| Ok(!text.trim().is_empty()))
    }

    /// Whether it is allowed swap, on a machine that has some. The kubelet gives swap only on v2.
    pub fn may_swap(&mut self) -> Result<bool, ReadError> {
        let is_live = match self.tree.backing {
            Backing::Kernel { has_swap: false } => return Ok(false),
            Backing::Kernel { has_swap: true } => true,
            Backing::Copy | Backing::BuiltIn(_) => false,
        };
        Ok(match self.optional("memory.swap.max", stat::limit)? {
            Some(Some(allowed)) => allowed > Bytes::ZERO,
            // "max" is the default even with no swap, and a copy doesn't say whether there was any.
            Some(None) => is_live,
            None => false,
        })
    }

    fn is_empty(&mut self, usage: &Usage) -> Result<bool, ReadError> {
        if usage.bytes == Bytes::ZERO {
            return Ok(true);
        }
        if usage.stat.rss != Some(Bytes::ZERO) {
            return Ok(false);
        }
        let is_populated = match self.tree.version {
            Version::V1 => self.has_processes()?,
            Version::V2 => self.key("cgroup.events", "populated")?.map(|n| n > 0),
        };
        Ok(!is_populated.unwrap_or(usage.stat.cache > Some(Bytes::ZERO)))
    }

    pub fn peak(&mut self) -> Result<Option<Bytes>, ReadError> {
        let tree = self.tree;
        let file = tree.by_version("memory.max_usage_in_bytes", "memory.peak");
        self.optional(file, stat::size)
    }

    fn events(&mut self) -> Result<Events, ReadError> {
        let file = self.tree.by_version("memory.oom_control", "memory.events");
        Ok(self.optional(file, stat::events)?.unwrap_or_default())
    }

    /// v1's count of limit hits. Runtimes set the limit of memory plus swap too, and the kernel tries that one first.
    fn failures(&mut self) -> Result<Option<u64>, ReadError> {
        let Some(plain) = self.optional("memory.failcnt", stat::number)? else {
            return Ok(None);
        };
        let with_swap = self.optional("memory.memsw.failcnt", stat::number)?;
        Ok(Some(plain.saturating_add(with_swap.unwrap_or(0))))
    }

    /// None both for no limit and for no such file.
    fn bound(&mut self, file: &'static str) -> Result<Option<Bytes>, ReadError> {
        Ok(self.optional(file, stat::limit)?.flatten())
    }

    fn key(&mut self, file: &'static str, key: &str) -> Result<Option<u64>, ReadError> {
        let values = self.optional(file, |text| stat::keyed(text, [key]))?;
        Ok(values.and_then(|[value]| value))
    }

    fn optional<T>(
        &mut self,
        file: &'static str,
        parse: impl Fn(&str) -> Result<T, ParseError>,
    ) -> Result<Option<T>, ReadError> {
        let length = match self.directory.read(file, &mut self.buffer) {
            Ok(length) => length,
            // With pressure accounting off, some kernels keep the file and refuse to read it.
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::Unsupported) => {
                return Ok(None);
            }
            Err(error) => return Err(ReadError::from_io(&self.path_of(file), &error)),
        };
        let text = str::from_utf8(&self.buffer[..length]).map_err(|_| ParseError::NotText);
        match text.and_then(parse) {
            Ok(value) => Ok(Some(value)),
            Err(cause) => Err(ReadError::Malformed {
                path: self.path_of(file),
                cause,
            }),
        }
    }

    fn path_of(&self, file: &str) -> PathBuf {
        self.tree.root.join(self.path).join(file)
    }
}
