records:
  price:
    pen: {us: 100.00, uk: 1.00}
    desk: {us: 100.01}
    sofa: {us: 600}
    gift: {us: "5 EUR"}

setup:
  - {open: money, inputs: {region: us}}

scenarios:
  each currency has its own scale and its own limits:
    - {propose: pay, args: {amount: 100, currency: gbp}, expect: committed}
    - {propose: pay, args: {amount: 20000, currency: JPY}, expect: committed}
    - {propose: pay, args: {amount: 50.01, currency: GBP}, expect: budget_exhausted}
    - {propose: pay, args: {amount: 0.5, currency: JPY}, expect: invalid_arguments}
    - {propose: pay, args: {amount: 1, currency: XAU}, expect: invalid_arguments}
    - {propose: pay, args: {amount: 1, currency: EUR}, expect: rule_failed}
    - {propose: pay, args: {amount: 1.250, currency: KWD}, expect: budget_exhausted}

  each currency has its own threshold, and one with none is denied:
    - {propose: pay, args: {amount: 10, currency: CHF}, expect: committed, left: {pay.budget.sum_amount: [89 CHF, 150 GBP]}}
    - {propose: pay, args: {amount: 11, currency: CHF}, expect: pending_approval}
    - {propose: pay, args: {amount: 1, currency: NOK}, expect: rule_failed}

  a cost comes from a record, in the tool's currency:
    - {propose: buy, args: {sku: pen}, expect: committed, left: {buy.budget.sum_amount: 900.00 USD}}
    - {propose: buy, args: {sku: gift}, expect: rule_failed}
    - {propose: buy, args: {sku: unknown}, expect: rule_failed}
    - {propose: buy, args: {sku: desk}, expect: pending_approval}
    - {approve: ben, expect: refused}
    - {approve: ana, expect: committed}

  a vote that has lapsed for one tier can be cast again:
    - {propose: buy, args: {sku: sofa}, expect: pending_approval}
    - {approve: ana, expect: pending_approval}
    - {approve: ana, expect: refused}
    - wait: 10m
    - {approve: ben, expect: pending_approval}
    - {approve: ana, expect: committed}

  the amounts of a call fit at_most together:
    - propose: settle
      args: {lines: [{amount: 60, list_price: 500}, {amount: 41, list_price: 500}]}
      expect: rule_failed
      rule: settle.cost.at_most
    - propose: settle
      args: {lines: [{amount: 60, list_price: 500}, {amount: 40, list_price: 500}]}
      expect: committed
      left: {settle.budget.sum_amount: 900.00 GBP}
