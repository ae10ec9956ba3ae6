vars:
  as-ada: {Authorization: "token ${vars.ada}"}
  as-bob: {Authorization: "token ${vars.bob}"}

tests:
  - name: a new repository has a README
    steps:
      - {http: "GET ${vars.repo}/raw/README.md", expect: {body: {contains: "# boat"}}}

  - name: a name is used once
    steps:
      - {http: "POST ${vars.api}/user/repos", headers: "${vars.as-ada}", json: {name: Boat}, expect: {status: 409}}

  - name: a private repository is hidden
    steps:
      - {http: "PATCH ${vars.repo}", headers: "${vars.as-ada}", json: {private: true}}
      - {http: "GET ${vars.repo}", headers: "${vars.as-bob}", expect: {status: 404}}

  - name: deleting a repository removes its files
    steps:
      - run: test -d ${gitea.state}/data/gitea-repositories/ada/boat.git
      - {http: "DELETE ${vars.repo}", headers: "${vars.as-ada}"}
      - {sql: select id from repository, expect: {rows: []}}
      - run: test ! -e ${gitea.state}/data/gitea-repositories/ada/boat.git

  - name: a star is counted once
    steps:
      - &star {http: "PUT ${vars.api}/user/starred/ada/boat", headers: "${vars.as-bob}"}
      - *star
      - {sql: select num_stars from repository, expect: {rows: [[1]]}}

  - name: a fork knows its parent
    steps:
      - http: POST ${vars.repo}/forks
        headers: ${vars.as-bob}
        json: {}
        expect: {json: {full_name: bob/boat, parent: {full_name: ada/boat}}}

  - name: a branch starts from main
    steps:
      - {http: "GET ${vars.repo}/branches/main", save: {head: $.commit.id}}
      - {http: "POST ${vars.repo}/branches", headers: "${vars.as-ada}", json: {new_branch_name: refit}}
      - sql: select name, commit_id from branch
        within: 20s
        expect: {rows: [[main, "${vars.head}"], [refit, "${vars.head}"]]}

  - name: git can clone it
    steps:
      - run: git clone -q ${gitea.url}/ada/boat.git ${dir.work}/boat && ls ${dir.work}/boat
        expect: {stdout: README.md}

  - name: a release makes its tag
    steps:
      - {http: "POST ${vars.repo}/releases", headers: "${vars.as-ada}", json: {tag_name: v1, target_commitish: main}}
      - {http: "GET ${vars.repo}/tags", expect: {json: [{name: v1}]}}
