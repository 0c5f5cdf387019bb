profile: values
lifetime_s: 600
inputs: {region: id}
bindings: {basket: order}
tools:
  probe:
    args:
      count: {min: 1, max: basket.most}
      ratio: {one_of: [0.5, 2]}
      flag: {one_of: [false]}
      day: {within_days_of: basket.placed, days: 2}
      at: {min: now, max: 2030-01-02T00:00:00Z}
      visit: {within_days_of: basket.placed, days: 0, zone: America/Los_Angeles}
      page: {hosts: [docs.example]}
      file: {under: /srv/work}
      branch: {prefix: agent/, max_chars: 10}
      card: {in: basket.cards.keys}
      skus: {each: {in: "basket.items[].sku"}, max_items: 2}
      lines: {each: {fields: {sku: {in: "basket.items[].sku"}, quantity: {max: 3}}}}
    budget: {calls: 99}
budget: {denials: 99}
