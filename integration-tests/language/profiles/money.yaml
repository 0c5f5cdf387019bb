profile: money
lifetime_s: 172800
inputs: {region: id}
tools:
  pay:
    args:
      currency: {any: true}
      amount: {max: [100 GBP, 20000 JPY, 5 KWD, 99 CHF, 99 NOK]}
    budget: {calls: 9, sum_amount: [150 GBP, 20000 JPY, 99 CHF, 99 NOK]}
    approval: [{when: cost > 100 GBP}, {when: cost > 20000 JPY}, {when: cost > 5 KWD}, {when: cost > 10 CHF}]
  buy:
    args: {sku: {any: true}}
    cost: price(sku, region)
    budget: {calls: 9, sum_amount: 1000}
    approval:
      - {when: [cost > 100, cost <= 500], valid_for: 24h}
      - {when: cost > 500, by: senior, valid_for: 24h}
      - {when: cost > 500, by: senior, quorum: 2, valid_for: 10m}
  settle:
    args: {lines: {any: true}}
    budget: {calls: 9, sum_amount: 1000}
