profile: first_response
purpose: Follow the runbook for one alert
lifetime_s: 900

bindings:
  alerting_service: alert.service
  runbook: alert.runbook

tools:
  read_runbook:
    args:
      page: {hosts: [runbooks.firm.example]}
    # A page can steer the model, and a URL can carry data out. So after one page, only the alert's own.
    when_tainted:
      args: {page: {equals: runbook}}
    budget: {calls: 3, contacts: 20}

  restart_service:
    args:
      service: {equals: alerting_service}
    after: read_runbook
    budget: {calls: 1}
