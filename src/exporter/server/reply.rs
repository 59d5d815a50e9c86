//! Large replies: a limited number at once, each written in pieces so that none is ever whole in memory.

use std::convert::Infallible;
use std::fmt;
use std::io::{self, BufWriter, Write};
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use flate2::Compression;
use flate2::write::GzEncoder;
use futures_util::{StreamExt, stream};
use headers_accept::Accept;
use mediatype::{MediaType, MediaTypeBuf, Name, ReadParams};
use prometheus_client::encoding::DescriptorEncoder;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio::time::timeout;

use super::connections::traffic::{STALL, Traffic};
use crate::exporter::metrics::web::{self, Refusal};
use crate::exporter::metrics::{Families, Format};

const CHUNK_BYTES: usize = 64 << 10;
/// Long enough for a reader that has only just stopped to count as stalled.
const LONGEST_WAIT: Duration = STALL.saturating_mul(2);
const STALL_CHECK_INTERVAL: Duration = Duration::from_millis(100);
const BUSY: &str = "too many requests at once: try again, or raise --web.max-requests";

/// A 503 with its reason.
pub struct Unavailable(pub String);

impl IntoResponse for Unavailable {
    fn into_response(self) -> Response {
        (StatusCode::SERVICE_UNAVAILABLE, format!("{}\n", self.0)).into_response()
    }
}

#[derive(Clone)]
pub struct Slots {
    free: Arc<Semaphore>,
    traffic: Traffic,
}

/// The right to write one large reply.
pub struct Slot {
    permit: OwnedSemaphorePermit,
    traffic: Traffic,
}

impl Slots {
    pub fn new(traffic: Traffic, count: u16) -> Self {
        Self {
            free: Arc::new(Semaphore::new(count.into())),
            traffic,
        }
    }

    /// Waits a little for a slot, and takes that of a reader that has stalled.
    pub async fn acquire(&self) -> Result<Slot, Unavailable> {
        let deadline = Instant::now() + LONGEST_WAIT;
        let mut place_in_queue = pin!(Arc::clone(&self.free).acquire_owned());
        loop {
            if let Ok(Ok(permit)) = timeout(STALL_CHECK_INTERVAL, &mut place_in_queue).await {
                return Ok(Slot {
                    permit,
                    traffic: self.traffic.clone(),
                });
            }
            if !self.traffic.close_stalled() && Instant::now() >= deadline {
                self.traffic.count(Refusal::Busy);
                return Err(Unavailable(BUSY.to_owned()));
            }
        }
    }
}

impl Slot {
    /// `write` runs off the async thread and waits while the client is slow. It fails only if the client has gone.
    pub fn stream<E>(
        self,
        request: &HeaderMap,
        content_type: &'static str,
        write: impl FnOnce(&mut Text) -> Result<(), E> + Send + 'static,
    ) -> Response {
        let (sender, mut receiver) = mpsc::channel(1);
        let is_gzipped = accepts_gzip(request);
        tokio::task::spawn_blocking(move || {
            let chunks = BufWriter::with_capacity(CHUNK_BYTES, Chunks(sender));
            // Compressed before it changes threads, since each chunk costs a wake-up and a packet.
            let out: Box<dyn Write> = if is_gzipped {
                Box::new(GzEncoder::new(chunks, Compression::fast()))
            } else {
                Box::new(chunks)
            };
            // The writers finish as they are dropped.
            let _ = write(&mut Text(BufWriter::new(out)));
            drop(self.permit);
        });
        let chunks = stream::poll_fn(move |context| receiver.poll_recv(context));
        let body = Body::from_stream(chunks.map(Ok::<_, Infallible>));
        let headers = [
            (header::CONTENT_TYPE, content_type),
            (header::CACHE_CONTROL, "no-store"),
        ];
        let encoding = is_gzipped.then_some([(header::CONTENT_ENCODING, "gzip")]);
        (headers, encoding, body).into_response()
    }

    /// A scrape of `families`, and of the server's own.
    pub fn metrics(self, request: &HeaderMap, families: impl Families) -> Response {
        let format = negotiate(request);
        let health = self.traffic.health();
        let all = move |encoder: &mut DescriptorEncoder<'_>| {
            families(encoder)?;
            web::write(encoder, &health)
        };
        self.stream(request, format.content_type(), move |text| {
            format.encode(text, all)
        })
    }
}

fn accepts_gzip(request: &HeaderMap) -> bool {
    let lists = request.get_all(header::ACCEPT_ENCODING).iter();
    let mut offers = lists.flat_map(|list| list.to_str().unwrap_or_default().split(','));
    offers.any(|offer| {
        let offer = offer.replace(' ', "").to_lowercase();
        let (coding, quality) = offer.split_once(";q=").unwrap_or((&offer, "1"));
        coding == "gzip" && quality.parse() != Ok(0.0)
    })
}

fn negotiate(request: &HeaderMap) -> Format {
    let accept = request.get(header::ACCEPT);
    let Some(accept) = accept.and_then(|value| value.to_str().ok()?.parse().ok()) else {
        return Format::Text;
    };
    let open_metrics = best_quality(&accept, "application/openmetrics-text");
    if open_metrics > 0.0 && open_metrics >= best_quality(&accept, "text/plain") {
        return Format::OpenMetrics;
    }
    Format::Text
}

/// 0 for a type that isn't named. The version plays no part: every scraper that names OpenMetrics reads 1.0.0.
fn best_quality(accept: &Accept, media_type: &str) -> f32 {
    let wanted = MediaType::parse(media_type).ok();
    let offers = accept
        .media_types()
        .filter(|offer| Some(offer.essence()) == wanted);
    offers.map(quality).fold(0.0, f32::max)
}

fn quality(offer: &MediaTypeBuf) -> f32 {
    let written = Name::new("q").and_then(|name| offer.get_param(name));
    written
        .and_then(|value| value.as_str().parse().ok())
        .unwrap_or(1.0)
}

struct Chunks(mpsc::Sender<Vec<u8>>);

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.0.blocking_send(bytes.to_vec()) {
            Ok(()) => Ok(bytes.len()),
            Err(_) => Err(io::ErrorKind::BrokenPipe.into()),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// A reply's body, before any compression.
pub struct Text(pub BufWriter<Box<dyn Write>>);

impl fmt::Write for Text {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.write_all(text.as_bytes()).map_err(|_| fmt::Error)
    }
}
