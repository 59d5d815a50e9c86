//! Parsers for the text in cgroup files.

use std::ops::Add;

use super::error::ParseError;
use crate::model::cgroup::{Events, Pressure, Stat, Version};
use crate::model::units::Bytes;

/// Both versions write "no limit" as a number above this, where they write a number at all.
const LARGEST_LIMIT: u64 = 1 << 62;

pub fn memory_stat(text: &str, version: Version) -> Result<Stat, ParseError> {
    let stat = match version {
        Version::V1 => v1_stat(text)?,
        Version::V2 => v2_stat(text)?,
    };
    if stat == Stat::default() {
        return Err(ParseError::NoKnownKey);
    }
    Ok(stat)
}

fn v1_stat(text: &str) -> Result<Stat, ParseError> {
    let mut stat = Stat::default();
    for line in text.lines().map(Line) {
        match line.key() {
            "total_rss" => stat.rss = line.size()?,
            "total_cache" => stat.cache = line.size()?,
            "total_active_file" => stat.active_file = line.size()?,
            "total_inactive_file" => stat.inactive_file = line.size()?,
            "total_shmem" => stat.shmem = line.size()?,
            "total_swap" => stat.swap = line.size()?,
            "total_unevictable" => stat.unevictable = line.size()?,
            "total_dirty" | "total_writeback" => stat.unwritten = sum(stat.unwritten, line.size()?),
            "total_workingset_refault_file" => stat.refaults = Some(line.number()?),
            _ => {}
        }
    }
    Ok(stat)
}

fn v2_stat(text: &str) -> Result<Stat, ParseError> {
    let mut stat = Stat::default();
    let mut kernel_parts = None;
    for line in text.lines().map(Line) {
        match line.key() {
            "anon" => stat.rss = line.size()?,
            "file" => stat.cache = line.size()?,
            "active_file" => stat.active_file = line.size()?,
            "inactive_file" => stat.inactive_file = line.size()?,
            "shmem" => stat.shmem = line.size()?,
            "sock" => stat.socket = line.size()?,
            "kernel" => stat.kernel = line.size()?,
            "hugetlb" => stat.hugetlb = line.size()?,
            "unevictable" => stat.unevictable = line.size()?,
            "zswap" => stat.zswap = line.size()?,
            "file_dirty" | "file_writeback" => stat.unwritten = sum(stat.unwritten, line.size()?),
            "slab_reclaimable" => stat.reclaimable_kernel = line.size()?,
            "slab_unreclaimable" | "kernel_stack" | "pagetables" | "percpu" | "vmalloc" => {
                kernel_parts = sum(kernel_parts, line.size()?);
            }
            // Before Linux 5.9 the key had no suffix, and counted only file pages.
            "workingset_refault_file" | "workingset_refault" => {
                stat.refaults = Some(line.number()?);
            }
            _ => {}
        }
    }
    // Older kernels give only the parts.
    stat.kernel = stat.kernel.or(sum(kernel_parts, stat.reclaimable_kernel));
    Ok(stat)
}

fn sum(first: Option<Bytes>, second: Option<Bytes>) -> Option<Bytes> {
    first.into_iter().chain(second).reduce(Bytes::add)
}

/// A line of the form `key value`.
struct Line<'a>(&'a str);

impl Line<'_> {
    fn key(&self) -> &str {
        let space = self.0.bytes().position(|byte| byte == b' ');
        &self.0[..space.unwrap_or(self.0.len())]
    }

    fn number(&self) -> Result<u64, ParseError> {
        number(&self.0[self.key().len()..]).map_err(|_| ParseError::Line(self.0.to_owned()))
    }

    fn size(&self) -> Result<Option<Bytes>, ParseError> {
        Ok(Some(Bytes(self.number()?)))
    }
}

pub fn size(text: &str) -> Result<Bytes, ParseError> {
    number(text).map(Bytes)
}

/// Looks up `keys` in lines of `key value`. Lines with other keys are not looked at.
pub fn keyed<const N: usize>(text: &str, keys: [&str; N]) -> Result<[Option<u64>; N], ParseError> {
    let mut values = [None; N];
    for line in text.lines().map(Line) {
        if let Some(index) = keys.iter().position(|&key| key == line.key()) {
            values[index] = Some(line.number()?);
        }
    }
    Ok(values)
}

/// `memory.events`, or on v1 `memory.oom_control`, which has only the kills.
pub fn events(text: &str) -> Result<Events, ParseError> {
    let [high, max, ooms, oom_kills] = keyed(text, ["high", "max", "oom", "oom_kill"])?;
    Ok(Events {
        limit_hits: max.map(|max| max.saturating_add(high.unwrap_or(0))),
        ooms,
        oom_kills,
    })
}

/// The kernel's counters are signed 64-bit numbers underneath, so a larger one is corrupt.
pub fn number(text: &str) -> Result<u64, ParseError> {
    match text.trim().parse::<i64>() {
        Ok(number) if number >= 0 => Ok(number.unsigned_abs()),
        _ => Err(ParseError::Number(text.trim().to_owned())),
    }
}

/// None for no limit: `max` on v2, and on v1 the largest number that is a whole count of pages.
pub fn limit(text: &str) -> Result<Option<Bytes>, ParseError> {
    let text = text.trim();
    if text == "max" || text.parse::<u64>().is_ok_and(|bytes| bytes > LARGEST_LIMIT) {
        return Ok(None);
    }
    size(text).map(Some)
}

pub fn pressure(text: &str) -> Result<Pressure, ParseError> {
    Ok(Pressure {
        some: pressure_total(text, "some ")?,
        full: pressure_total(text, "full ")?,
    })
}

fn pressure_total(text: &str, kind: &str) -> Result<Option<u64>, ParseError> {
    let Some(line) = text.lines().find(|line| line.starts_with(kind)) else {
        return Ok(None);
    };
    let total = line.rsplit_once("total=").map_or(line, |(_, total)| total);
    number(total).map(Some)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn v1_reads_the_totals_and_leaves_missing_keys_absent() {
        let stat = memory_stat(
            "rss 1\ncache 2\ntotal_rss 10\ntotal_cache 20\nnew_key x\n",
            Version::V1,
        )
        .unwrap();
        assert_eq!(
            stat,
            Stat {
                rss: Some(Bytes(10)),
                cache: Some(Bytes(20)),
                ..Stat::default()
            }
        );
    }

    #[test]
    fn kernel_memory_is_the_total_or_else_its_parts() {
        let parts =
            "slab 30\nslab_reclaimable 10\nslab_unreclaimable 20\nkernel_stack 4\npagetables 2\n";
        assert_eq!(
            memory_stat(parts, Version::V2).unwrap().kernel,
            Some(Bytes(36))
        );
        assert_eq!(
            memory_stat(&format!("{parts}kernel 40\n"), Version::V2)
                .unwrap()
                .kernel,
            Some(Bytes(40))
        );
        assert_eq!(memory_stat("anon 1\n", Version::V2).unwrap().kernel, None);
    }

    #[test]
    fn malformed_and_overflowing_files_are_errors() {
        for text in [
            "",
            "unknown 1\n",
            "anon\n",
            "anon x\n",
            "anon -1\n",
            "anon 18446744073709551615\n",
        ] {
            assert!(memory_stat(text, Version::V2).is_err(), "{text:?}");
        }
        assert!(pressure("some avg10=0.00\n").is_err());
    }

    #[test]
    fn throttling_counts_as_a_limit_that_was_hit() {
        let counted = events("low 0\nhigh 700\nmax 2\noom 0\noom_kill 0\n").unwrap();
        assert_eq!(counted.limit_hits, Some(702));
    }

    #[test]
    fn every_spelling_of_unlimited_is_no_limit() {
        for text in [
            "max\n",
            "9223372036854771712\n",
            "9223372036854710272\n",
            "18446744073709551615\n",
        ] {
            assert_eq!(limit(text), Ok(None));
        }
        assert_eq!(limit("4096\n"), Ok(Some(Bytes(4096))));
    }

    #[test]
    fn pressure_reads_the_totals() {
        let text = "some avg10=0.10 avg60=0.00 avg300=0.00 total=7\nfull avg10=0.00 avg60=0.00 avg300=0.00 total=5\n";
        assert_eq!(
            pressure(text),
            Ok(Pressure {
                some: Some(7),
                full: Some(5)
            })
        );
    }
}
