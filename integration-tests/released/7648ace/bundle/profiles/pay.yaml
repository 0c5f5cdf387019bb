profile: pay
purpose: Pay one supplier's invoices
lifetime_s: 86400

inputs: {supplier_id: id, run_date: date}

bindings:
  account_on_file: supplier.account

tools:
  read_invoice:
    args:
      invoice_id: {where: invoice(invoice_id).supplier == supplier_id}
    budget: {calls: 3}

  pay_invoice:
    args:
      invoice_id: {where: invoice(invoice_id).supplier == supplier_id}
      account: {equals: account_on_file}
      amount: {where: amount <= invoice(invoice_id).unpaid}
      pay_on: {within_days_of: run_date, days: 2}
    budget: {calls: 10, sum_amount: 1300}
    draws_on: [payments_per_day]
    approval:
      - {when: cost > 500, by: manager, valid_for: 24h, show: [invoice(invoice_id).title]}
      - {when: cost > 1000, by: controller, valid_for: 24h}

  flag_invoice:
    args:
      invoice_id: {where: invoice(invoice_id).supplier == supplier_id}
      order: {from_results_of: read_invoice}
    budget: {calls: 10}
