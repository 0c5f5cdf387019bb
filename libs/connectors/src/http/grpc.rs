//! Unary gRPC, for a system whose requests a bundle writes as JSON.

use http::{HeaderValue, Response};
use hyper::body::Incoming;
use percent_encoding::percent_decode;
use prost_reflect::prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, MethodDescriptor, SerializeOptions};
use remit_contract::{Json, State, limits};
use tonic::{Code, Status};

use super::{BodyReader, protobuf};
use crate::Reply;
use crate::reading::{Parsed, Reading, SMALL_PARSED_BYTES, Unread, parse_aside};

/// The codes that say that nothing was done. Any other may come after the work, or from a proxy.
const REFUSALS: [Code; 7] = [
    Code::InvalidArgument,
    Code::NotFound,
    Code::PermissionDenied,
    Code::FailedPrecondition,
    Code::OutOfRange,
    Code::Unimplemented,
    Code::Unauthenticated,
];
/// Whether the message is compressed, and its length.
const PREFIX_BYTES: usize = 5;

#[derive(Debug)]
pub(super) struct Descriptors(DescriptorPool);

pub(super) struct Rpc(MethodDescriptor);

impl Descriptors {
    pub(super) fn read(path: &str) -> Result<Self, String> {
        let bytes = std::fs::read(path).map_err(|error| format!("cannot read {path}: {error}"))?;
        DescriptorPool::decode(&*bytes).map(Self).map_err(|error| format!("{path} is no whole descriptor set: {error}"))
    }

    /// `path` is `/package.Service/Method`.
    pub(super) fn rpc(&self, path: &str) -> Option<Rpc> {
        let (service, name) = path.strip_prefix('/')?.split_once('/')?;
        let method = self.0.get_service_by_name(service)?.methods().find(|method| method.name() == name)?;
        (!method.is_client_streaming() && !method.is_server_streaming()).then_some(Rpc(method))
    }
}

impl Rpc {
    pub(super) fn encode(&self, json: Option<&Json>) -> Option<Vec<u8>> {
        let text = json.map_or("{}".to_owned(), Json::to_string);
        let message = DynamicMessage::deserialize(self.0.input(), &mut serde_json::Deserializer::from_str(&text));
        let bytes = message.ok()?.encode_to_vec();
        Some([&[0][..], &u32::try_from(bytes.len()).ok()?.to_be_bytes(), &bytes].concat())
    }

    pub(super) async fn read(&self, response: Response<Incoming>, reading: &Reading<'_>) -> Reply {
        let mut body = BodyReader::new(response, reading, reading.access.most_bytes(), 2);
        let bytes = body.bytes().await;
        let trailers = body.last_headers();
        let Some(code) = trailers.get(Status::GRPC_STATUS).map(|code| Code::from_bytes(code.as_bytes())) else {
            return Reply::new(State::Unknown, "its answer broke off, was too large, or was not gRPC");
        };
        let remark = format!("it answered {code:?}");
        if code == Code::Ok {
            let reply = Reply::new(State::Committed, remark);
            let message = bytes.as_ref().ok().and_then(|bytes| bytes.get(PREFIX_BYTES..));
            let Some(message) = message else { return reply };
            return match self.parse(message, reading).await {
                Some(parsed) => reply.with_parsed(parsed),
                None => reply,
            };
        }
        let reply = Reply::new(if REFUSALS.contains(&code) { State::Rejected } else { State::Unknown }, remark);
        // The code says what happened, even if the words beside it are no text.
        let words = trailers.get(Status::GRPC_MESSAGE).map(HeaderValue::as_bytes).unwrap_or_default();
        let words = percent_decode(words).decode_utf8().ok().map(|words| Json::from(&*words));
        Reply { is_not_found: code == Code::NotFound, body: words, ..reply }
    }

    async fn parse(&self, message: &[u8], reading: &Reading<'_>) -> Option<Parsed> {
        let decoded_bytes = parse_aside(message.len(), || protobuf::decoded_bytes(&self.0.output(), message))?;
        reading.make_room_to_parse(decoded_bytes).await.ok()?;
        parse_aside(message.len(), || self.decode(message, decoded_bytes, reading))
    }

    /// All of a small message, and of a large one what the tool can use.
    fn decode(&self, message: &[u8], decoded_bytes: usize, reading: &Reading<'_>) -> Option<Parsed> {
        let kind = self.0.output();
        let Some(tool) = reading.tool.filter(|_| decoded_bytes > SMALL_PARSED_BYTES) else {
            if decoded_bytes > limits::PARSED_BYTES {
                reading.too_large(Unread::TooManyValues);
                return None;
            }
            return reading.json_now(&self.to_json(message)?).ok();
        };
        let cut = protobuf::cut(&kind, message, tool, reading.most_rows())?;
        // Rows are cut to fit. A single field that does not fit beside them cannot be decoded in part.
        if protobuf::decoded_bytes(&kind, &cut.bytes)? > 2 * limits::PARSED_BYTES {
            return None;
        }
        let mut parsed = reading.excerpt(&self.to_json(&cut.bytes)?, tool).ok()?;
        if let Some(excerpt) = parsed.excerpt.as_mut().filter(|_| cut.has_lost_rows) {
            excerpt.mark_cut();
        }
        Some(parsed)
    }

    /// With every field, under the name that the `.proto` file gives it.
    fn to_json(&self, bytes: &[u8]) -> Option<String> {
        let options = SerializeOptions::new().use_proto_field_name(true).skip_default_fields(false);
        let mut text = Vec::new();
        let message = DynamicMessage::decode(self.0.output(), bytes).ok()?;
        message.serialize_with_options(&mut serde_json::Serializer::new(&mut text), &options).ok()?;
        String::from_utf8(text).ok()
    }
}

/// Such an answer has no message, and so its status is among the headers.
pub(super) fn is_unauthenticated(response: &Response<Incoming>) -> bool {
    response
        .headers()
        .get(Status::GRPC_STATUS)
        .is_some_and(|code| Code::from_bytes(code.as_bytes()) == Code::Unauthenticated)
}
