vars:
  as-ada: {Authorization: "token ${vars.ada}"}
  as-bob: {Authorization: "token ${vars.bob}"}

tests:
  - name: a token names its user
    steps:
      - http: GET ${vars.api}/user
        headers: ${vars.as-ada}
        expect: {json: {login: ada, email: ada@example.com}}

  - name: a wrong token is refused
    steps:
      - http: GET ${vars.api}/user
        headers: {Authorization: token 0000000000000000000000000000000000000000}
        expect: {status: 401}

  - name: signing in gives a session
    steps:
      - {http: "GET ${gitea.url}/user/settings", expect: {status: 303}}
      - use: sign-in
      - http: GET ${gitea.url}/user/settings
        expect: {status: 200, body: {contains: ada@example.com}}

  - name: no password is stored as it was typed
    steps:
      - sql: select name, passwd_hash_algo <> '', passwd = $1 from "user"
        args: ["${vars.password}"]
        expect: {rows: [[ada, true, false], [bob, true, false]]}

  - name: following is counted
    steps:
      - {http: "PUT ${vars.api}/user/following/ada", headers: "${vars.as-bob}"}
      - sql: select name, num_followers, num_following from "user"
        expect: {rows: [[ada, 1, 0], [bob, 0, 1]]}

  - name: an organization starts with its owners
    steps:
      - {http: "POST ${vars.api}/orgs", headers: "${vars.as-ada}", json: {username: yard}, expect: {status: 201}}
      - sql: select name, num_members from team
        expect: {rows: [[Owners, 1]]}

  - name: an organization cannot take a user's name
    steps:
      - {http: "POST ${vars.api}/orgs", headers: "${vars.as-ada}", json: {username: bob}, expect: {status: 422}}
