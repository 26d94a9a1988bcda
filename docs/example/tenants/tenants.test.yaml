version: 1
resources: [stored]
cases:
  - name: a tenant sets its own timeout
    apply: [timeout.yaml]
    expect: admitted
  - name: a tenant cannot take a neighbour's path
    apply: [login.yaml]
    expect: denied
    codes: [PW618]
  - name: a tenant adds CORS to the platform's auth
    apply: [cors-merged.yaml]
    expect: admitted
  - name: a tenant cannot replace it
    apply: [cors.yaml]
    expect: denied
    codes: [PW613]
