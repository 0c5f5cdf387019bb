@id("large-payments")
@approve("supervisor")
forbid (principal, action, resource)
when { context has cost }
unless { context.cost.currency == "GBP" && context.cost.minor_units <= 20000 };

@id("contractors-only-read")
forbid (principal in Role::"contractor", action, resource)
unless { action in Action::"duty:read" };

@id("high-risk-needs-support")
forbid (principal, action in Action::"risk:high", resource)
unless { context.workloads.contains("agent/support") };

@id("small-sums-once-tainted")
forbid (principal, action in Action::"duty:commit", resource)
when { context.tainted && !context.reversible && context has cost && context.cost.minor_units > 10000 };

@id("undelivered-goods")
@advice("Ask the carrier first.")
forbid (principal, action == Action::"refund", resource)
when { context.args.reason == "not_received" && context.args.amount.minor_units > 5000 };
