//! `sign` and `lookup_sign`.

use remit_config::signing::{HmacHash, JwsAlgorithm, KeyEncoding};

use crate::reader::typed::records::record;
use crate::reader::typed::scalars::scalar;
use crate::reader::typed::{List, Map, ShortOrLong};
use crate::schema::secret::SecretForm;

scalar!(one_of: HmacHash, JwsAlgorithm, KeyEncoding);

record! {
    SignForm {
        /// With a shared secret, over the parts of the request that you name.
        hmac: HmacForm,
        /// With a private key, as a detached JWS of the body.
        jws: JwsForm,
        /// With AWS Signature Version 4.
        aws: AwsForm,
    }
}

record! {
    HmacForm {
        /// The shared secret.
        [required] key: SecretForm,
        /// How the secret stands for the key's bytes. The default is `text`.
        key_encoding: KeyEncoding,
        /// The hash function, such as `sha256`.
        [required] hash: HmacHash,
        /// What is signed, such as `"{timestamp}{method}{target}{body}"`.
        [required] message: String,
        /// Headers to add. Each is a secret, or text with holes such as `"{signature|hex}"`.
        headers: Map<String, ShortOrLong<String, SecretForm>>,
        /// The same for parameters at the end of the query.
        query: Map<String, ShortOrLong<String, SecretForm>>,
    }
}

record! {
    JwsForm {
        /// The private key, in PEM form.
        [required] key: SecretForm,
        /// The `alg`, such as `PS256`.
        [required] algorithm: JwsAlgorithm,
        /// The `kid`.
        key_id: ShortOrLong<String, SecretForm>,
        /// The HTTP header that carries the signature, such as `x-jws-signature`.
        [required] header: String,
        /// Signs the body as it is, with `b64: false` (RFC 7797).
        unencoded: bool,
        /// Leaves a request that has no body unsigned.
        skip_empty_body: bool,
        /// More parameters of the protected header, as text with holes. `"{timestamp}"` alone is a number.
        protected: Map<String, String>,
        /// Those of them to list under `crit`.
        critical: List<String>,
    }
}

record! {
    AwsForm {
        /// Such as `eu-west-2`.
        [required] region: String,
        /// The service's signing name, such as `s3` or `execute-api`.
        [required] service: String,
        /// The id of the access key.
        [required] access_key_id: ShortOrLong<String, SecretForm>,
        /// The access key's secret.
        [required] secret_access_key: SecretForm,
        /// The token that goes with temporary credentials.
        session_token: SecretForm,
    }
}
