//! The gRPC API. Its types stop at the edge of each service.

pub mod convert;

#[cfg(feature = "attachments")]
mod attachments;

pub mod v1 {
    #![expect(
        missing_docs,
        clippy::allow_attributes,
        clippy::allow_attributes_without_reason,
        reason = "generated code"
    )]
    #![expect(clippy::large_enum_variant, reason = "a call holds one, and never a list of them")]
    tonic::include_proto!("remit.v1");
}

/// The encoded `FileDescriptorSet`, comments included, for reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// The metadata key under which a person's proof travels.
pub const PERSON_PROOF_KEY: &str = "remit-person-bin";
