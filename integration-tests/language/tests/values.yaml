records:
  order:
    004417:
      most: "5"
      placed: 2030-03-09T23:30:00-08:00
      cards: {visa_1: {}}
      items: [{sku: a}, {sku: 17}, {}]

setup:
  - {open: values, inputs: {order_id: 004417, region: uk}}

scenarios:
  numbers and booleans:
    - {propose: probe, args: {count: "5", ratio: 0.50, flag: false, day: null}, expect: committed}
    - {propose: probe, args: {count: 6}, expect: rule_failed}
    - {propose: probe, args: {count: 0}, expect: rule_failed}
    - {propose: probe, args: {count: 1.5}, expect: invalid_arguments}
    - {propose: probe, args: {ratio: 0.5000000000000000000001}, expect: rule_failed}
    - {propose: probe, args: {flag: true}, expect: rule_failed}
    - {propose: probe, args: {unlisted: x}, expect: invalid_arguments}

  dates keep their day, and instants need an offset:
    - {propose: probe, args: {day: 2030-03-07, at: 2030-01-02T01:00:00+01:00}, expect: committed}
    - {propose: probe, args: {day: 2030-03-12}, expect: rule_failed}
    - {propose: probe, args: {day: 2030-02-30}, expect: invalid_arguments}
    - {propose: probe, args: {at: 2030-01-01T08:59:59Z}, expect: rule_failed}
    - {propose: probe, args: {at: 2030-01-01T12:00:00}, expect: invalid_arguments}

  a time's day is taken in the rule's zone:
    - {propose: probe, args: {visit: 2030-03-10T07:59:59Z}, expect: committed}
    - {propose: probe, args: {visit: 2030-03-10T08:00:00Z}, expect: rule_failed, rule: probe.args.visit.within_days_of}
    - {propose: probe, args: {visit: 2030-03-08T21:00:00-08:00}, expect: rule_failed}

  a URL is parsed before it is checked:
    - {propose: probe, args: {page: "DOCS.example/a?next=https://b.example"}, expect: committed}
    - {propose: probe, args: {page: "http://docs.example/"}, expect: rule_failed}
    - {propose: probe, args: {page: "https://docs.example.evil.net/"}, expect: rule_failed}
    - {propose: probe, args: {page: "https://docs.example@evil.net/"}, expect: rule_failed}
    - {propose: probe, args: {page: "https://me@docs.example/"}, expect: rule_failed}
    - {propose: probe, args: {page: "https://docs.example:8443/"}, expect: rule_failed}
    - {propose: probe, args: {page: 'https://docs.example\@evil.net/'}, expect: invalid_arguments}

  paths and prefixes:
    - {propose: probe, args: {file: /srv/work/a/../b.txt, branch: agent/é123}, expect: committed}
    - {propose: probe, args: {file: /srv/work/../secrets}, expect: rule_failed}
    - {propose: probe, args: {file: /srv/work-old/a}, expect: rule_failed}
    - {propose: probe, args: {file: /srv/work/.git/config}, expect: rule_failed}
    - {propose: probe, args: {file: b.txt}, expect: rule_failed}
    - {propose: probe, args: {branch: main}, expect: rule_failed}
    - {propose: probe, args: {branch: agent/12345}, expect: rule_failed}

  lists, maps and records:
    - {propose: probe, args: {card: visa_1, skus: [a, "17"], lines: [{sku: 17, quantity: 3}]}, expect: committed}
    - {propose: probe, args: {card: visa_2}, expect: rule_failed}
    - {propose: probe, args: {skus: [a, b]}, expect: rule_failed}
    - {propose: probe, args: {skus: ["17.0"]}, expect: rule_failed}
    - {propose: probe, args: {skus: [a, a, a]}, expect: rule_failed}
    - {propose: probe, args: {lines: [{sku: a, quantity: 1}, {sku: a, quantity: 4}]}, expect: rule_failed}
    - {propose: probe, args: {lines: [{sku: a, quantity: 1, note: hello}]}, expect: rule_failed}
    - {propose: probe, args: {lines: [{sku: a, quantity: 1, price: 0}]}, expect: invalid_arguments}
