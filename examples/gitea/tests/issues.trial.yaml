vars:
  as-ada: {Authorization: "token ${vars.ada}"}
  as-bob: {Authorization: "token ${vars.bob}"}
  title: the keel is loose

tests:
  - name: issues are numbered from one
    steps:
      - use: open-issue
      - {use: open-issue, with: {title: the mast leans}}
      - sql: select index, name from issue
        expect: {rows: [[1, the keel is loose], [2, the mast leans]]}

  - name: an issue needs a title
    steps:
      - {http: "POST ${vars.repo}/issues", headers: "${vars.as-ada}", json: {body: text}, expect: {status: 422}}
      - {sql: select id from issue, expect: {rows: []}}

  - name: closing an issue is counted
    steps:
      - use: open-issue
      - {http: "PATCH ${vars.repo}/issues/${vars.issue}", headers: "${vars.as-ada}", json: {state: closed}}
      - sql: select num_issues, num_closed_issues from repository
        expect: {rows: [[1, 1]]}

  - name: a stranger cannot close an issue
    steps:
      - use: open-issue
      - {http: "PATCH ${vars.repo}/issues/${vars.issue}", headers: "${vars.as-bob}", json: {state: closed}, expect: {status: 403}}
      - {sql: select is_closed from issue, expect: {rows: [[false]]}}

  - name: a comment notifies the owner
    steps:
      - use: open-issue
      - {http: "POST ${vars.repo}/issues/${vars.issue}/comments", headers: "${vars.as-bob}", json: {body: I can look}}
      - sql: select name from notification join "user" u on u.id = user_id where name <> 'bob'
        within: 20s
        expect: {rows: [[ada]]}

  - name: a label is attached
    steps:
      - use: open-issue
      - {http: "POST ${vars.repo}/labels", headers: "${vars.as-ada}", json: {name: hull, color: "#0000ff"}, save: {label: $.id}}
      - http: POST ${vars.repo}/issues/${vars.issue}/labels
        headers: ${vars.as-ada}
        json: {labels: ["${vars.label}"]}
        expect: {json: [{name: hull}]}

  - name: an attachment comes back as it was sent
    steps:
      - use: open-issue
      - http: POST ${vars.repo}/issues/${vars.issue}/assets
        headers: ${vars.as-ada}
        files: {attachment: survey.txt}
        save: {download: $.browser_download_url}
      - {http: "GET ${vars.download}", expect: {body: {golden: survey.txt}}}

  - name: issues survive a restart
    steps:
      - use: open-issue
      - restart: gitea
      - {http: "GET ${vars.repo}/issues", expect: {json: {"$[*].title": [the keel is loose]}}}
