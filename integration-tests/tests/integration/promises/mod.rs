//! The promises in `docs/promises.md`.

mod at_most_once;
mod authority_only_narrows;
mod deny_by_default;
mod duties_stay_apart;
mod every_outcome_has_a_receipt;
mod no_answer_is_free;
mod no_budget_is_overspent;
mod no_secret_is_told;
mod no_stage_is_trusted;
mod refusals_hold;
mod revocation_wins;
mod the_model_supplies_no_authority;
mod what_is_checked_is_sent;
