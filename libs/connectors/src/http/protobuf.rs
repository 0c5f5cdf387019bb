//! Cuts a large protobuf message down to what a tool can use, before it is decoded.

use prost_reflect::prost::encoding::{
    DecodeContext, WireType, decode_key, decode_varint, encode_key, encode_varint, skip_field,
};
use prost_reflect::{FieldDescriptor, Kind, MessageDescriptor};
use remit_contract::decision::ReplyExcerpt;
use remit_contract::terms::returns::ResultShape;
use remit_contract::terms::tool::Tool;
use remit_types::field_path::FieldPath;
use remit_types::json::Json;
use remit_types::limits;

/// What one value takes in a decoded message.
const VALUE_BYTES: usize = 64;
/// What a field that was not sent takes, since JSON names it and gives its default.
const DEFAULT_BYTES: usize = 32;

/// A message with fewer fields and rows.
pub(super) struct TrimmedMessage {
    pub(super) bytes: Vec<u8>,
    /// Rows that could have been returned were left out, for want of memory.
    pub(super) has_lost_rows: bool,
}

/// The fields that lead from a message to a value in it.
type ProtoFieldPath<'a> = &'a [String];

struct MessageTrimmer<'a> {
    row_fields: &'a [ProtoFieldPath<'a>],
    rows_left: usize,
    bytes_left: usize,
    has_lost_rows: bool,
}

struct WireField<'a> {
    number: u32,
    encoded: &'a [u8],
    /// For a message, a string or a packed list.
    contents: Option<&'a [u8]>,
}

/// `None` if `bytes` is no such message.
pub(super) fn trim(
    descriptor: &MessageDescriptor,
    bytes: &[u8],
    tool: &Tool,
    max_rows: usize,
) -> Option<TrimmedMessage> {
    let returns = &tool.returns;
    let rows = if let ResultShape::Rows { list, .. } = &returns.shape { Some(list.path()) } else { None };
    let returned = Vec::from_iter(returns.record_paths().iter().map(|path| path.names()));
    let mut kept =
        Vec::from_iter(ReplyExcerpt::status_paths(tool).iter().chain(returns.envelope_paths()).map(FieldPath::names));
    let rows = match rows.map(|path| (path.names(), path.steps().len())) {
        // Rows are counted off only in a list that is inside no other.
        Some((names, steps)) if names.len() == steps && !kept.iter().any(|path| path.starts_with(&names)) => {
            Some(names)
        }
        other => {
            let record = other.map(|(names, _)| names).unwrap_or_default();
            kept.extend(returned.iter().map(|field| [record.as_slice(), field].concat()));
            None
        }
    };
    let rows = rows.as_deref();
    let returned = Vec::from_iter(returned.iter().map(Vec::as_slice));
    let kept = Vec::from_iter(kept.iter().map(Vec::as_slice));
    let mut trimmer = MessageTrimmer {
        row_fields: &returned,
        rows_left: max_rows.saturating_add(1),
        bytes_left: limits::PARSED_BYTES,
        has_lost_rows: false,
    };
    let bytes =
        if has_own_json_form(descriptor) { bytes.to_vec() } else { trimmer.message(descriptor, bytes, &kept, rows)? };
    Some(TrimmedMessage { bytes, has_lost_rows: trimmer.has_lost_rows })
}

/// About how much memory it takes once decoded. `None` if `bytes` is no such message.
pub(super) fn decoded_bytes(descriptor: &MessageDescriptor, bytes: &[u8]) -> Option<usize> {
    decoded_bytes_within(descriptor, bytes, limits::JSON_DEPTH * 2)
}

fn decoded_bytes_within(descriptor: &MessageDescriptor, mut bytes: &[u8], depth_left: usize) -> Option<usize> {
    let mut total = Json::object_bytes(1) + DEFAULT_BYTES * descriptor.fields().len();
    while !bytes.is_empty() {
        let field = WireField::read(&mut bytes)?;
        total += match (descriptor.get_field(field.number).map(|known| known.kind()), field.contents) {
            (Some(Kind::Message(inner)), Some(contents)) => {
                decoded_bytes_within(&inner, contents, depth_left.checked_sub(1)?)?
            }
            (None | Some(Kind::String | Kind::Bytes), _) | (_, None) => VALUE_BYTES + field.encoded.len(),
            (Some(Kind::Double | Kind::Fixed64 | Kind::Sfixed64), Some(packed)) => VALUE_BYTES * packed.len() / 8,
            (Some(Kind::Float | Kind::Fixed32 | Kind::Sfixed32), Some(packed)) => VALUE_BYTES * packed.len() / 4,
            // The last byte of each varint has its high bit clear.
            (Some(_), Some(packed)) => VALUE_BYTES * packed.iter().filter(|byte| **byte < 0x80).count(),
        };
    }
    Some(total)
}

impl MessageTrimmer<'_> {
    /// Keeps all that is at the paths `kept`, and the first rows of the list at `rows`.
    fn message(
        &mut self,
        descriptor: &MessageDescriptor,
        mut bytes: &[u8],
        kept: &[ProtoFieldPath<'_>],
        rows: Option<ProtoFieldPath<'_>>,
    ) -> Option<Vec<u8>> {
        let mut output = Vec::new();
        while !bytes.is_empty() {
            let field = WireField::read(&mut bytes)?;
            let Some(known) = descriptor.get_field(field.number) else { continue };
            let kept = Vec::from_iter(kept.iter().filter_map(|path| path_below(path, &known)));
            let rows = rows.and_then(|path| path_below(path, &known));
            let is_a_row = known.is_list() && rows.is_some_and(<[String]>::is_empty);
            let is_wanted = !kept.is_empty() || rows.is_some();
            if !is_wanted {
                continue;
            }
            if is_a_row {
                if self.rows_left == 0 {
                    continue;
                }
                self.rows_left -= 1;
            }

            let is_kept_whole = known.is_map() || kept.iter().any(|path| path.is_empty());
            let contents = match (known.kind(), field.contents) {
                (Kind::Message(inner), Some(contents)) if is_a_row => self.row(&inner, contents)?,
                (Kind::Message(inner), Some(contents)) if !is_kept_whole && !has_own_json_form(&inner) => {
                    Some(self.message(&inner, contents, &kept, rows)?)
                }
                _ => {
                    output.extend(field.encoded);
                    None
                }
            };
            if let Some(contents) = contents {
                encode_key(field.number, WireType::LengthDelimited, &mut output);
                encode_varint(contents.len() as u64, &mut output);
                output.extend(contents);
            }
        }
        Some(output)
    }

    /// `Some(None)` if there is no memory for it.
    fn row(&mut self, descriptor: &MessageDescriptor, bytes: &[u8]) -> Option<Option<Vec<u8>>> {
        let row = if has_own_json_form(descriptor) || self.row_fields.iter().any(|path| path.is_empty()) {
            bytes.to_vec()
        } else {
            self.message(descriptor, bytes, self.row_fields, None)?
        };
        let Some(bytes_left) = self.bytes_left.checked_sub(decoded_bytes(descriptor, &row)?) else {
            self.rows_left = 0;
            self.has_lost_rows = true;
            return Some(None);
        };
        self.bytes_left = bytes_left;
        Some(Some(row))
    }
}

impl<'a> WireField<'a> {
    fn read(bytes: &mut &'a [u8]) -> Option<Self> {
        let start = *bytes;
        let (number, wire_type) = decode_key(bytes).ok()?;
        let mut contents = None;
        if wire_type == WireType::LengthDelimited {
            let length = decode_varint(bytes).ok()?.try_into().ok()?;
            contents = Some(bytes.split_off(..length)?);
        } else {
            skip_field(wire_type, number, bytes, DecodeContext::default()).ok()?;
        }
        Some(Self { number, encoded: start.get(..start.len() - bytes.len())?, contents })
    }
}

/// The rest of `path`, if it goes through `field`.
fn path_below<'a>(path: ProtoFieldPath<'a>, field: &FieldDescriptor) -> Option<ProtoFieldPath<'a>> {
    let (first, rest) = path.split_first()?;
    (first == field.name()).then_some(rest)
}

/// In JSON, a `Struct` or a `Timestamp` does not have the fields of its message.
fn has_own_json_form(descriptor: &MessageDescriptor) -> bool {
    descriptor.package_name() == "google.protobuf"
}
