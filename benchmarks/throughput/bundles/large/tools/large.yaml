list_events:
  version: 1
  owner: records
  description: List the first 100 events of a charge. The system answers with 15 MB of small rows.
  duty: read
  risk: low
  args: {charge_id: id}
  call: {system: shop, get: "/events/{charge_id}"}
  returns: {rows: ., fields: [id], trusted: true}

list_all_events:
  version: 1
  owner: records
  description: List as many of those events as a result can hold.
  duty: read
  risk: low
  args: {charge_id: id}
  call: {system: shop, get: "/events/{charge_id}"}
  returns: {rows: ., fields: [id], max_rows: 1000000, max_bytes: 4194304}

read_archive:
  version: 1
  owner: records
  description: Read every letter about a charge. The result has 4 MB.
  duty: read
  risk: low
  args: {charge_id: id}
  call: {system: shop, get: "/archives/{charge_id}"}
  returns: {rows: ., fields: [text], max_rows: 4000, max_bytes: 4194304}

file_document:
  version: 1
  owner: records
  description: File a document under a charge.
  duty: commit
  risk: low
  effects: [stores a document]
  reversible: true
  object: [charge_id]
  once_per: [charge_id]
  args: {charge_id: id, text: text}
  call: {system: shop, post: /documents, json: {charge_id: $charge_id, text: $text}}
  returns: {fields: [id], trusted: true}
