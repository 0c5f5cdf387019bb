//! What `remit check` accepts in `remit.yaml` and in the folder, Remit honours.
