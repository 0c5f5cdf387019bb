//! Compiles the `.proto` files with protox, so that building needs no protoc.

use std::path::PathBuf;
use std::{env, fs};

use prost::Message;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=remit");
    let mut files = fs::read_dir("remit/v1")?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.sort();
    let descriptors = protox::compile(files, ["."])?;
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("descriptors.bin"), descriptors.encode_to_vec())?;
    let mut builder = tonic_prost_build::configure().build_transport(false).bytes(".remit.v1.Envelope");
    // So that one message has one encoding.
    builder = builder.btree_map(".remit.v1.Usage").btree_map(".remit.v1.Explanation");
    // Clients print these as they come.
    for message in ["GivenApproval", "Hold", "ListedAction", "ListedStop", "ListedTask", "OpenReview", "StopSwitch"] {
        builder = builder.message_attribute(format!(".remit.v1.{message}"), "#[derive(serde::Serialize)]");
    }
    Ok(builder.compile_fds(descriptors)?)
}
