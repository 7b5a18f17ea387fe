//! This file reads the client's messages from standard input, and answers those that cannot be read.
//!
//! rmcp's own reader drops such a message, and the client would then wait for ever.

use std::fmt;

use rmcp::model::{ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer};
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;
use tokio::io::{self, AsyncBufReadExt, AsyncReadExt, BufReader, Empty, Stdin, Stdout};

use crate::tools::{REQUEST_BYTES, ensure_request_size};

/// Of a longer line only the start is kept. A shorter one that is too large fails as a tool call.
const LINE_BYTES: usize = 8 * REQUEST_BYTES;
const KEPT_BYTES: usize = 8 << 10;

pub struct Stdio {
    input: BufReader<Stdin>,
    /// The line so far, and how many bytes were dropped from it. They outlast a cancelled read.
    line: Vec<u8>,
    dropped: usize,
    output: AsyncRwTransport<RoleServer, Empty, Stdout>,
}

impl Stdio {
    pub fn new() -> Self {
        let output = AsyncRwTransport::new_server(io::empty(), io::stdout());
        Self { input: BufReader::new(io::stdin()), line: Vec::new(), dropped: 0, output }
    }

    /// Returns the next line and the number of bytes dropped from it, or nothing at the end of input.
    async fn read_line(&mut self) -> Option<(Vec<u8>, usize)> {
        while !self.line.ends_with(b"\n") {
            if self.line.len() >= LINE_BYTES {
                self.dropped += self.line.drain(KEPT_BYTES..).len();
            }
            let room = (LINE_BYTES - self.line.len()) as u64;
            if (&mut self.input).take(room).read_until(b'\n', &mut self.line).await.ok()? == 0 {
                break;
            }
        }
        if self.line.is_empty() {
            return None;
        }
        Some((std::mem::take(&mut self.line), std::mem::take(&mut self.dropped)))
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.output.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            let (line, dropped) = self.read_line().await?;
            let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
            let error = match ensure_request_size(line.len() + dropped) {
                Err(error) if dropped > 0 => ErrorData::invalid_request(error.message, None),
                _ if line.is_empty() => continue,
                _ => match parse(line) {
                    Ok(message) => return Some(message),
                    Err(error) => error,
                },
            };
            let mut envelope = Envelope::default();
            let is_whole =
                serde_json::Deserializer::from_slice(line).deserialize_map(&mut envelope).is_ok();
            let is_notification = is_whole && envelope.has_method && !envelope.has_id;
            if !is_notification && !envelope.is_response {
                // The reply is sent even if this read is cancelled.
                let sent =
                    tokio::spawn(self.output.send(ServerJsonRpcMessage::error(error, envelope.id)));
                sent.await.ok()?.ok()?;
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.output.close().await
    }
}

fn parse(line: &[u8]) -> Result<ClientJsonRpcMessage, ErrorData> {
    let mut message: Value = serde_json::from_slice(line).map_err(|error| {
        let error = error.to_string();
        let cause = if error.contains("hex escape") {
            ". A string has a lone surrogate, which is half of a character"
        } else {
            ""
        };
        ErrorData::parse_error(format!("The message cannot be read as JSON: {error}{cause}"), None)
    })?;
    if let Some(params) = message.get_mut("params").and_then(Value::as_object_mut) {
        params.retain(|key, value| key != "arguments" || !value.is_null());
    }
    serde_json::from_value(message)
        .map_err(|_| ErrorData::invalid_request("The message is not a JSON-RPC request", None))
}

/// What a message says of itself, as far as it can be read.
#[derive(Default)]
struct Envelope {
    id: Option<RequestId>,
    has_id: bool,
    has_method: bool,
    is_response: bool,
}

impl<'de> Visitor<'de> for &mut Envelope {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a message")
    }

    /// Other values are skipped without being decoded, so an ID is found after a bad string too.
    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            self.has_id |= key == "id";
            self.has_method |= key == "method";
            self.is_response |= key == "result" || key == "error";
            match key.as_str() {
                "id" => self.id = map.next_value()?,
                _ => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(())
    }
}
