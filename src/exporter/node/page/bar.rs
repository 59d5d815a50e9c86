//! Memory as a bar to scale, with its request and limit marked.

use askama::Template;

use crate::memory::figures::Part;
use crate::memory::room::Room;
use crate::memory::totals::Totals;
use crate::model::units::Bytes;
use crate::report::{gap, units};

/// The usual parts. A rare one is drawn as `other`, and named in its row.
pub const LEGEND: [Part; 6] = [
    Part::ActiveCache,
    Part::Shmem,
    Part::Kernel,
    Part::Socket,
    Part::Other,
    Part::LazyFree,
];

#[derive(Template)]
#[template(path = "exporter/node/page/bar.html")]
pub struct Bar {
    pub segments: Vec<Span>,
    marks: Vec<Span>,
}

/// A segment's width or a mark's place.
pub struct Span {
    pub class: &'static str,
    pub text: String,
    percent: f64,
}

/// A class, a name and a size.
type Piece = (&'static str, &'static str, Bytes);

impl Bar {
    /// The solid part ends at the working set. Lazily freed pages lie beyond it.
    pub fn of_memory(totals: &Totals) -> Option<Self> {
        let used = totals.used?;
        let size = |part| Bytes::of_difference(totals.parts.get(part).unwrap_or(0));
        let lazy_free = size(Part::LazyFree);
        let rss = used.rss.unwrap_or_default().saturating_sub(lazy_free);
        let mut segments = vec![("rss", "RSS", rss.min(used.kubelet_wss))];
        let mut left = used.kubelet_wss.saturating_sub(rss);
        for part in Part::ALL {
            let bytes = match part {
                Part::LazyFree => continue,
                Part::Other => left,
                _ => size(part).min(left),
            };
            left = left.saturating_sub(bytes);
            segments.push(piece(part, bytes));
        }
        segments.push(piece(Part::LazyFree, lazy_free));
        let marks = [
            totals.request.bytes.map(|at| ("request", "request", at)),
            totals.limit.bytes.map(|at| ("limit", "limit", at)),
        ];
        Some(Self::new(segments, marks.into_iter().flatten().collect()))
    }

    pub fn of_room(room: &Room) -> Option<Self> {
        let huge_pages = room.huge_pages_bytes.unwrap_or_default();
        let segments = vec![
            ("rss", "requested", room.requested_bytes?),
            ("free", "free to request", room.largest_request_bytes()?),
            ("kernel", "huge pages", huge_pages),
            ("other", "reserved", room.reserved_bytes()?),
        ];
        let marks = vec![("request", "allocatable", room.allocatable_bytes?)];
        Some(Self::new(segments, marks))
    }

    /// The bar is as long as its segments or its furthest mark.
    fn new(mut segments: Vec<Piece>, marks: Vec<Piece>) -> Self {
        segments.retain(|&(.., bytes)| bytes > Bytes::ZERO);
        let filled: Bytes = segments.iter().map(|&(.., bytes)| bytes).sum();
        let furthest = marks.iter().map(|&(.., bytes)| bytes);
        let length = furthest.fold(filled, Bytes::max).as_f64().max(1.0);
        let span = |(class, name, bytes): Piece| Span {
            class,
            text: format!("{name} {}", units::bytes(bytes)),
            percent: 100.0 * bytes.as_f64() / length,
        };
        Self {
            segments: segments.into_iter().map(span).collect(),
            marks: marks.into_iter().map(span).collect(),
        }
    }
}

fn piece(part: Part, bytes: Bytes) -> Piece {
    let drawn_as = if LEGEND.contains(&part) {
        part
    } else {
        Part::Other
    };
    (drawn_as.label(), gap::part_name(part), bytes)
}
