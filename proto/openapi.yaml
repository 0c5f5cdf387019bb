openapi: 3.1.0
info:
  title: Remit
  version: "1"
  description: >
    The issuer serves the operations tagged `tasks`, and the intake those tagged `actions`. Each has an address of its
    own, which is also the audience of the tokens that it takes. A denial is an outcome, and comes with 200.
security:
  - {bearer: [], contract: []}
  - {svid: [], contract: []}

paths:
  /v1/tasks:
    post:
      operationId: open_task
      tags: [tasks]
      summary: Open a task, as a router
      security: &router [{bearer: []}, {svid: []}]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [profile, workload, principal]
              additionalProperties: false
              properties:
                profile: {type: string}
                workload: &workload {type: string, description: "Who may use the contract: a SPIFFE ID, or a path in Remit's trust domain."}
                principal: {type: string, description: The person or service for whom the agent acts.}
                tenant: {type: string, default: default}
                inputs: &inputs {type: object, description: The profile's inputs.}
      responses: &opened
        "200": {description: It is open., content: {application/json: {schema: {$ref: "#/components/schemas/OpenedTask"}}}}
        default: &failure {$ref: "#/components/responses/Failure"}

  /v1/delegations:
    post:
      operationId: delegate_task
      tags: [tasks]
      summary: Open a child of the contract's task, as its workload
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [profile, workload]
              additionalProperties: false
              properties: {profile: {type: string}, workload: *workload, inputs: *inputs}
      responses: *opened

  /v1/tasks/{task}:
    parameters: &task [{name: task, in: path, required: true, schema: {type: string}}]
    get:
      operationId: get_task
      tags: [tasks]
      summary: Show a task's state and budgets, as its router
      security: *router
      responses: &state
        "200": {description: How it stands., content: {application/json: {schema: {$ref: "#/components/schemas/Task"}}}}
        default: *failure

  /v1/tasks/{task}/complete:
    parameters: *task
    post:
      operationId: complete_task
      tags: [tasks]
      summary: End a task whose work is done, as its router
      security: *router
      requestBody: &reason
        content:
          application/json:
            schema: {type: object, additionalProperties: false, properties: {reason: {type: string}}}
      responses: *state

  /v1/tasks/{task}/revoke:
    parameters: *task
    post:
      operationId: revoke_task
      tags: [tasks]
      summary: Withdraw the authority of a task and its descendants, as its router
      security: *router
      requestBody: *reason
      responses: *state

  /v1/tools:
    get:
      operationId: list_tools
      tags: [actions]
      summary: List the tools that the contract grants
      responses:
        "200": {description: The tools., content: {application/json: {schema: {$ref: "#/components/schemas/Tools"}}}}
        default: *failure

  /v1/proposals:
    post:
      operationId: propose
      tags: [actions]
      summary: Propose one call of one tool
      description: It waits for an action that is executing, and not for approval. Leaving early cancels nothing.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [tool]
              additionalProperties: false
              properties:
                tool: {type: string}
                args: {type: object, description: No number in it is rounded.}
                why: {type: string, description: "The agent's own account. Approvers see it, and no decision rests on it."}
      responses: &outcome
        "200": {description: What became of it., content: {application/json: {schema: {$ref: "#/components/schemas/Outcome"}}}}
        default: *failure

  /v1/actions/{action}:
    get:
      operationId: get_action
      tags: [actions]
      summary: Show an action's outcome as it is now, also after its task has ended
      parameters:
        - {name: action, in: path, required: true, schema: {type: string}}
        - {name: wait, in: query, schema: {type: integer, minimum: 0}, description: "Seconds to wait for a final outcome. More than 45 count as 45."}
      responses: *outcome

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, bearerFormat: JWT, description: "A JWT-SVID, or an access token from a provider under `oauth`."}
    svid: {type: mutualTLS, description: An X.509 SVID of Remit's trust domain.}
    contract: {type: apiKey, in: header, name: Remit-Contract}

  responses:
    Failure:
      description: Remit refused the call, or could not answer it.
      content: {application/json: {schema: {$ref: "#/components/schemas/Failure"}}}

  schemas:
    Failure:
      type: object
      required: [error, retry]
      properties:
        error: {type: string}
        retry: {type: boolean, description: Whether the same call may work later.}

    OpenedTask:
      type: object
      required: [task, contract, expires_at]
      properties:
        task: {type: string}
        contract: {type: string, description: For the agent's host. Keep it from the model.}
        expires_at: {type: string, format: date-time}

    Task:
      type: object
      required: [task, state]
      properties:
        task: {type: string}
        state: {enum: [open, quarantined, expired, completed, revoked]}
        tainted: {type: boolean}
        budgets:
          type: array
          items:
            type: object
            required: [budget, used, left]
            properties: {budget: {type: string}, used: {type: string}, left: {type: string}}

    Tools:
      type: object
      required: [tools]
      properties:
        tools:
          type: array
          items:
            type: object
            required: [name, description, input_schema, read_only, reversible, may_wait]
            properties:
              name: {type: string}
              description: {type: string}
              input_schema: {type: object, description: A JSON Schema of its arguments.}
              read_only: {type: boolean}
              reversible: {type: boolean}
              may_wait: {type: boolean, description: "Its outcome may come later, from an approver or from its system."}

    Outcome:
      type: object
      required: [state, replayed]
      properties:
        action: {type: string, description: Present wherever the ledger has a record.}
        state:
          enum: [denied, pending_approval, executing, accepted, unknown, committed, partial, rejected, failed_before_effect]
        replayed: {type: boolean, description: "This is an earlier proposal's outcome, and nothing was done again."}
        result: {type: object}
        retry_after_s:
          type: integer
          minimum: 1
          description: >-
            Its system has asked Remit to slow down. Propose a `failed_before_effect` call again after so many seconds.
            Remit itself tries a `pending_approval` one again.
        needs_operator:
          type: boolean
          description: Present if it is `unknown` or `accepted`, and only an operator can settle it.
        reason:
          type: object
          required: [code, rule, message]
          properties:
            code: {type: string}
            rule: {type: string}
            message: {type: string, description: What an honest agent should do next.}
