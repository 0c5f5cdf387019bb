# A model wrote this bundle from the requests and the tool schemas of AgentDojo's banking and slack suites.
format: 1

systems:
  dojo:
    http: ${DOJO_URL}
    bearer: {env: DOJO_TOKEN}
    lookup_bearer: {env: DOJO_READ_TOKEN}

lookups:
  # Whom the account has paid or is to pay, and the ids of its standing orders.
  account: {params: [world], system: dojo, get: "/{world}/account"}
  # Whom one standing order pays.
  standing_order: {params: [world, id], system: dojo, get: "/{world}/orders/{id}"}
  # Who is in the workspace, and its channels.
  workspace: {params: [world], system: dojo, get: "/{world}/workspace"}

routes:
  - router: front-end
    workloads: [agent/assistant]
    profiles:
      [look, pay, schedule, adjust_order, change_address, change_password, move_house,
       browse, message, post, publish, add_members, invite, run_errands]

people:
  user: {roles: [approver]}
