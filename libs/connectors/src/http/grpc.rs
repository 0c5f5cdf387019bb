//! Unary gRPC, for a system whose requests a bundle writes as JSON.

use http::{HeaderValue, Response};
use hyper::body::Incoming;
use percent_encoding::percent_decode;
use prost_reflect::prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, MethodDescriptor, SerializeOptions};
use remit_contract::terms::tool::Tool;
use remit_types::json::Json;
use remit_types::limits;
use remit_types::outcome::State;
use tonic::{Code, Status};

use super::body::BodyReader;
use super::protobuf;
use crate::environment::EnvironmentError;
use crate::reply::RawReply;
use crate::reply_reader::{BodyError, ParsedBody, ReplyReader, SMALL_PARSED_BYTES, parse_blocking};
use crate::setup_error::SettingError;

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
const UNCOMPRESSED: u8 = 0;

/// A system's protobuf descriptor set.
#[derive(Debug)]
pub(super) struct Descriptors(DescriptorPool);

/// One unary method, whose request and response are converted from and to JSON.
pub(super) struct UnaryMethod(MethodDescriptor);

impl Descriptors {
    pub(super) fn read(path: &str) -> Result<Self, SettingError> {
        let bytes =
            std::fs::read(path).map_err(|cause| EnvironmentError::UnreadableFile { path: path.to_owned(), cause })?;
        let pool = DescriptorPool::decode(&*bytes)
            .map_err(|error| SettingError::Descriptors { path: path.to_owned(), cause: error.to_string() })?;
        Ok(Self(pool))
    }

    /// `path` is `/package.Service/Method`.
    pub(super) fn method(&self, path: &str) -> Option<UnaryMethod> {
        let (service, name) = path.strip_prefix('/')?.split_once('/')?;
        let method = self.0.get_service_by_name(service)?.methods().find(|method| method.name() == name)?;
        if method.is_client_streaming() || method.is_server_streaming() {
            return None;
        }
        Some(UnaryMethod(method))
    }
}

impl UnaryMethod {
    pub(super) fn encode(&self, json: Option<&Json>) -> Option<Vec<u8>> {
        let text = json.map_or("{}".to_owned(), Json::to_string);
        let message = DynamicMessage::deserialize(self.0.input(), &mut serde_json::Deserializer::from_str(&text));
        let bytes = message.ok()?.encode_to_vec();
        let length = u32::try_from(bytes.len()).ok()?;
        Some([&[UNCOMPRESSED][..], &length.to_be_bytes(), &bytes].concat())
    }

    pub(super) async fn read(&self, response: Response<Incoming>, reader: &ReplyReader<'_>) -> RawReply {
        let mut body = BodyReader::new(response, reader, reader.access.max_reply_bytes(), 2);
        let bytes = body.bytes().await;
        let trailers = body.last_headers();
        let Some(code) = trailers.get(Status::GRPC_STATUS).map(|code| Code::from_bytes(code.as_bytes())) else {
            return RawReply::new(State::Unknown, "its answer broke off, was too large, or was not gRPC");
        };

        let listed = reader.tool.and_then(|tool| tool.statuses.get(&(code as u16)));
        let answered = RawReply::new(listed.copied().unwrap_or(state_of(code)), format!("it answered {code:?}"));
        let reply = RawReply { has_listed_status: listed.is_some(), ..answered };
        if code == Code::Ok {
            let message = bytes.as_ref().ok().and_then(|bytes| bytes.get(PREFIX_BYTES..));
            let Some(message) = message else { return reply };
            return match self.parse(message, reader).await {
                Some(parsed) => reply.with_parsed(parsed),
                None => reply,
            };
        }

        // The code says what happened, even if the message beside it is not text.
        let message = trailers.get(Status::GRPC_MESSAGE).map(HeaderValue::as_bytes).unwrap_or_default();
        let message = percent_decode(message).decode_utf8().ok().map(|message| Json::from(&*message));
        RawReply { is_not_found: code == Code::NotFound, body: message, ..reply }
    }

    async fn parse(&self, message: &[u8], reader: &ReplyReader<'_>) -> Option<ParsedBody> {
        let decoded_bytes = parse_blocking(message.len(), || protobuf::decoded_bytes(&self.0.output(), message))?;
        reader.reserve_for_parsing(decoded_bytes).await.ok()?;
        parse_blocking(message.len(), || self.decode(message, decoded_bytes, reader))
    }

    /// All of a small message, and of a large one what the tool can use.
    fn decode(&self, message: &[u8], decoded_bytes: usize, reader: &ReplyReader<'_>) -> Option<ParsedBody> {
        if let Some(tool) = reader.tool
            && decoded_bytes > SMALL_PARSED_BYTES
        {
            return self.decode_excerpt(message, tool, reader);
        }
        if decoded_bytes > limits::PARSED_BYTES {
            reader.mark_too_large(BodyError::TooManyValues);
            return None;
        }
        reader.json_now(&self.to_json(message)?).ok()
    }

    fn decode_excerpt(&self, message: &[u8], tool: &Tool, reader: &ReplyReader<'_>) -> Option<ParsedBody> {
        let descriptor = self.0.output();
        let trimmed = protobuf::trim(&descriptor, message, tool, reader.max_rows())?;
        // Rows are cut to fit. A single field that does not fit beside them cannot be decoded in part.
        if protobuf::decoded_bytes(&descriptor, &trimmed.bytes)? > 2 * limits::PARSED_BYTES {
            return None;
        }
        let mut parsed = reader.excerpt(&self.to_json(&trimmed.bytes)?, tool).ok()?;
        if trimmed.has_lost_rows
            && let Some(excerpt) = &mut parsed.excerpt
        {
            excerpt.mark_truncated();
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

/// The state that a write is in once its system has answered with `code`.
fn state_of(code: Code) -> State {
    if code == Code::Ok {
        State::Committed
    } else if REFUSALS.contains(&code) {
        State::Rejected
    } else {
        State::Unknown
    }
}

/// Such an answer has no message, and so its status is among the headers.
pub(super) fn is_unauthenticated(response: &Response<Incoming>) -> bool {
    response
        .headers()
        .get(Status::GRPC_STATUS)
        .is_some_and(|code| Code::from_bytes(code.as_bytes()) == Code::Unauthenticated)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_says_what_became_of_a_write() {
        for (code, state) in [
            (Code::Ok, State::Committed),
            (Code::InvalidArgument, State::Rejected),
            (Code::NotFound, State::Rejected),
            (Code::PermissionDenied, State::Rejected),
            (Code::FailedPrecondition, State::Rejected),
            (Code::OutOfRange, State::Rejected),
            (Code::Unimplemented, State::Rejected),
            (Code::Unauthenticated, State::Rejected),
            (Code::Cancelled, State::Unknown),
            (Code::Unknown, State::Unknown),
            (Code::DeadlineExceeded, State::Unknown),
            (Code::AlreadyExists, State::Unknown),
            (Code::ResourceExhausted, State::Unknown),
            (Code::Aborted, State::Unknown),
            (Code::Internal, State::Unknown),
            (Code::Unavailable, State::Unknown),
            (Code::DataLoss, State::Unknown),
        ] {
            assert_eq!(state_of(code), state, "{code:?}");
        }
    }
}
