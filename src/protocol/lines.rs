//! Newline-delimited JSON-RPC: bounded reading, and the errors for lines that are no request.

use serde_json::{Value, json};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use crate::api::{MAX_REQUEST_BYTES, request_too_large};
use crate::error::{Error, to_json};

pub const INVALID_REQUEST: i32 = -32600;
pub const INVALID_PARAMS: i32 = -32602;
const INTERNAL_ERROR: i32 = -32603;
const PARSE_ERROR: i32 = -32700;

/// The next message, or the reply that refuses it. `None` at the end of input.
pub async fn read_message(input: &mut (impl AsyncBufRead + Unpin)) -> Option<Result<Value, Value>> {
    let mut line = Vec::new();
    while line.trim_ascii().is_empty() && line.len() <= MAX_REQUEST_BYTES {
        line.clear();
        if input.take(MAX_REQUEST_BYTES as u64 + 1).read_until(b'\n', &mut line).await.ok()? == 0 {
            return None;
        }
    }
    if line.len() > MAX_REQUEST_BYTES && !line.ends_with(b"\n") {
        return Some(Err(refuse_overlong(input, &line).await));
    }
    Some(match serde_json::from_slice::<Value>(line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&line)) {
        Ok(message) if message.is_object() => Ok(message),
        Ok(_) => Err(rpc_error(&Value::Null, INVALID_REQUEST, &Error::invalid("A message must be one JSON object."))),
        Err(error) => {
            Err(rpc_error(&Value::Null, PARSE_ERROR, &Error::invalid(format!("That line is not JSON: {error}."))))
        }
    })
}

/// Discards the rest of the line. The id is at one of its ends, and without it the client would
/// wait for ever.
async fn refuse_overlong(input: &mut (impl AsyncBufRead + Unpin), start: &[u8]) -> Value {
    const END_BYTES: usize = 256;
    let mut tail = start[start.len() - END_BYTES..].to_vec();
    while !tail.ends_with(b"\n") {
        tail.drain(..tail.len() - END_BYTES);
        if !matches!(input.take(1 << 20).read_until(b'\n', &mut tail).await, Ok(1..)) {
            break;
        }
    }
    let head = String::from_utf8_lossy(&start[..END_BYTES]);
    let tail = String::from_utf8_lossy(&tail[tail.len() - END_BYTES..]);
    let after_key = head
        .split("\"params\"")
        .next()
        .and_then(|head| head.split_once("\"id\""))
        .or_else(|| tail.rsplit_once("\"id\""));
    let id = after_key.and_then(|(_, rest)| {
        serde_json::Deserializer::from_str(rest.trim_start().strip_prefix(':')?).into_iter().next()?.ok()
    });
    failure(&id.unwrap_or_default(), head.contains("tools/call"), &request_too_large())
}

pub fn rpc_error(id: &Value, code: i32, error: &Error) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": error.message, "data": to_json(error)}})
}

/// A tool call fails with a result, which the model gets to read.
pub fn failure(id: &Value, is_tool_call: bool, error: &Error) -> Value {
    if !is_tool_call || id.is_null() {
        return rpc_error(id, INTERNAL_ERROR, error);
    }
    let result = json!({"resultType": "complete", "isError": true, "content": [{"type": "text", "text": error.message}], "structuredContent": to_json(error)});
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

pub async fn write_message(
    output: &mut (impl AsyncWrite + Unpin),
    message: &impl serde::Serialize,
) -> std::io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    output.write_all(&line).await?;
    output.flush().await
}
