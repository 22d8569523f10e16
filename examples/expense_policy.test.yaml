# ntf workflows test examples/expense_policy.test.yaml
chain_file: expense_policy.yaml
type:
  lines: {field: items, amount: amount, adjustable: true}

person_fields: {grade: TEXT, hr_partner: PERSON}
people:
  cleo: {attributes: {grade: VP}}
  vik: {manager_id: cleo, attributes: {grade: VP}}
  dana: {manager_id: cleo, attributes: {grade: M2}}
  max: {manager_id: dana, attributes: {grade: M1}}
  eve: {manager_id: max, attributes: {grade: IC, hr_partner: hugo}}
  pia: {manager_id: cleo}
  hugo: {manager_id: cleo, roles: [hr_manager]}
  fay: {manager_id: cleo, roles: [finance_admin]}
departments:
  Engineering: {head_id: dana}
  Sales: {head_id: pia}

cases:
  - name: A claim at the manager's limit stops there
    requester: eve
    context: {total: 25000, abroad: false, items: [{cost_centre: Sales, amount: 25000}]}
    route:
      - line: max
      - budget: {Sales: pia}
      - finance: fay

  - name: A claim just over it goes on to the next manager
    requester: eve
    context: {total: 25000.01, abroad: false, items: [{cost_centre: Sales, amount: 25000.01}]}
    route:
      - line: [max, dana]
      - budget: {Sales: pia}
      - finance: fay

  - name: A trip abroad goes to the HR partner, beside the owner of each large share
    requester: eve
    context:
      total: 21000
      abroad: true
      items:
        - {cost_centre: Sales, amount: 6000}
        - {cost_centre: Sales, amount: 5000}
        - {cost_centre: Engineering, amount: 10000}
    route:
      - line: max
      - budget: {Sales: pia}
        partner: hugo
      - finance: fay

  - name: A VP's trip needs no HR partner
    requester: vik
    context: {total: 900, abroad: true, items: [{cost_centre: Sales, amount: 900}]}
    route:
      - line: cleo
      - finance: fay

  - name: A manager who files the claim has approved it
    requester: eve
    initiator: max
    context: {total: 900, abroad: false, items: [{cost_centre: Sales, amount: 900}]}
    route:
      - line: max (automatic)
      - finance: fay

  - name: Nobody may sign for more than a million
    requester: eve
    context: {total: 1000001, abroad: false, items: [{cost_centre: Sales, amount: 1000001}]}
    route:
      - line: BLOCKED
      - budget: {Sales: pia}
      - finance: fay

  - name: A misspelt cost centre is refused
    requester: eve
    context: {total: 12000, abroad: false, items: [{cost_centre: Slaes, amount: 12000}]}
    refused: unknown_department
