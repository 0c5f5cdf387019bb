//! Where a secret is kept.

use crate::reader::typed::records::record;

record! {
    SecretForm {
        /// The environment variable that holds it.
        env: String,
        /// The file that holds it. It is read at each use, so it may be rotated.
        file: String,
    }
}
