@id("ceiling")
forbid (principal, action, resource)
when { context has cost && context.cost.minor_units > 125000 };
