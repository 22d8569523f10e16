# The person fields `grade` (text) and `hr_partner` (a person) must be declared first.
request_type: expense
steps:
  - id: line
    name: Line managers
    resolver: APPROVAL_LIMIT
    resolver_args: {amount: total, field: grade, limits: {M1: 25000, M2: 200000, VP: 1000000}}
    keep_approval: {ignore: [note], lower: [total]}
  - parallel:
      - steps:
          - id: budget
            name: Budget owner
            per: cost_centre
            condition: group.amount > 10000
            resolver: DEPARTMENT_HEAD
            resolver_args: {department: group.key}
      - steps:
          - id: partner
            name: HR partner
            condition: abroad && requester.attributes.grade != "VP"
            resolver: EXPRESSION
            resolver_args: {people: requester.attributes.hr_partner}
  - id: finance
    name: Finance
    resolver: ROLE_IN_SCOPE
    resolver_args: {role: finance_admin}
    can_adjust: true
