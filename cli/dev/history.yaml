# The sample tenant's past. All of it is made up.

# Fuller forms than the shipped types have, and one type whose approver is missing.
types:
  leave:
    cancel_window: {field: first_day}
    context_schema:
      type: object
      description: Annual, sick or unpaid time off
      required: [days]
      properties:
        kind: {type: string, enum: [annual, sick, unpaid]}
        first_day: {type: string, format: date}
        days: {type: number, exclusiveMinimum: 0}
        reason: {type: string, maxLength: 1000}
  claim:
    context_schema:
      type: object
      description: Money spent for work
      required: [amount]
      properties:
        category: {type: string, enum: [travel, meals, equipment, training]}
        amount: {title: Amount, type: number, format: money, minimum: 0}
        spent_on: {type: string, format: date}
        purpose: {type: string, maxLength: 1000}
  expense_claim:
    label: Expense claim, itemised
    lines: {field: items, amount: amount, adjustable: true}
    context_schema:
      type: object
      description: Several expenses, each charged to a cost centre
      required: [abroad, items]
      properties:
        abroad: {title: Spent abroad, type: boolean}
        items:
          title: Expenses
          type: array
          minItems: 1
          items:
            type: object
            required: [item, cost_centre, amount]
            properties:
              item: {type: string}
              cost_centre: {type: string, enum: [Engineering, Sales, Support, People, Finance]}
              amount: {type: number, format: money, minimum: 0}
              receipt: {type: string, format: attachment}
        note: {type: string, maxLength: 1000}
  lab_access: {label: Lab access}
  travel:
    label: Travel request
    cancel_window: {field: first_day, days: -1}
    context_schema:
      type: object
      description: A trip for work, before you book it
      required: [destination, first_day, costs]
      properties:
        destination: {type: string, enum: [In India, Abroad]}
        first_day: {type: string, format: date}
        companion: {title: Travelling with, type: string, format: person}
        costs:
          title: Expected costs
          type: array
          minItems: 1
          items:
            type: object
            required: [item, amount]
            properties:
              item: {type: string}
              amount: {type: number, format: money, minimum: 0}

chains:
  expense_claim:
    steps:
      - id: line
        name: Line managers
        resolver: APPROVAL_LIMIT
        resolver_args:
          amount: items.map(line, line.amount).sum()
          field: grade
          limits: {M1: 25000, M2: 200000, VP: 1000000}
        keep_approval: {ignore: [note], lower: [items.amount]}
        can_add: true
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
        can_add: true
        notify: [{resolver: DEPARTMENT_HEAD}]
  travel:
    steps:
      - {name: Manager, resolver: REPORTING_MANAGER}
      - {name: Department head, condition: destination == "Abroad", resolver: DEPARTMENT_HEAD}
  lab_access:
    steps:
      - {name: Manager, resolver: REPORTING_MANAGER}
      - {name: Safety, resolver: ROLE_IN_SCOPE, resolver_args: {role: safety_officer}, use_fallback: false}

drafts:
  claim:
    steps:
      - {name: Manager, resolver: REPORTING_MANAGER}
      - {name: Department head, condition: amount > 15000, resolver: DEPARTMENT_HEAD, same_approver: CARRY_OVER}
      - {name: Finance, resolver: ROLE_IN_SCOPE, resolver_args: {role: finance_admin}, use_fallback: false}

subscriptions:
  - event_type: ntf.instance.completed
    notice_type: ntf.request_update
    recipients: [{role: finance_admin}]
    condition: request_type == "overtime" && status == "APPROVED"

# Listed in the console. Nobody is shown their secrets.
keys:
  - {service: payroll}
  - {service: hr_system, roles: [directory]}

# What fills the weeks before. Each is filed several times, by people chosen at random.
routine:
  - {type: leave, title: Long weekend, context: {kind: annual, days: 1}}
  - {type: leave, title: Down with flu, context: {kind: sick, days: 3}}
  - {type: leave, title: Family holiday, context: {kind: annual, days: 8}}
  - {type: claim, title: Customer lunch, context: {category: meals, amount: 3200}}
  - {type: claim, title: Trade fair travel, context: {category: travel, amount: 41800}}
  - {type: overtime, title: Release night, context: {hours: 4}}
  - {type: timesheet, title: Weekly hours, context: {project: apollo, hours: 38}}
  - {type: regularization, title: Missed check-in, context: {note: The gate's reader was down.}}

# What is happening now. A move comes `after` that many hours. A date is given in days from today.
recent:
  - {hours_ago: 260, requester: lena, type: device, title: Replacement laptop, context: {note: The battery lasts twenty minutes.}}
  - {hours_ago: 100, requester: nikhil, type: comp_off, title: Day off for Sunday's outage, context: {days: 1}}
  - hours_ago: 75
    requester: zoya
    type: claim
    title: Sensor conference in Bengaluru
    context: {category: travel, amount: 38400, purpose: "Flights, two nights and the entry fee."}
    dates: {spent_on: -9}
    moves:
      - {after: 5, command: send_back, comment: The entry fee was paid by the company. Please take it off.}
      - {after: 49, command: resubmit, comment: "Sorry, removed.", context: {amount: 29900, purpose: Flights and two nights.}}
  - hours_ago: 70
    requester: eve
    type: leave
    title: Cousin's wedding
    context: {kind: annual, days: 3}
    dates: {first_day: 20}
    moves: [{after: 3, command: approve, comment: Enjoy it!}]
  - {hours_ago: 54, requester: kiran, type: overtime, title: Firmware freeze weekend, context: {hours: 11}}
  - {hours_ago: 50, requester: wei, type: lab_access, title: Calibration lab, moves: [{after: 2, command: approve}]}
  - hours_ago: 44
    requester: eve
    type: claim
    title: Soldering station
    context: {category: equipment, amount: 8750, purpose: For the home bench.}
    dates: {spent_on: -6}
    moves: [{after: 20, command: send_back, comment: "Which project is this for?"}]
  - hours_ago: 30
    requester: eve
    type: claim
    title: Field trial in Ratnagiri
    context: {category: travel, amount: 31250, purpose: Train and four nights near the test site.}
    dates: {spent_on: -4}
    moves:
      - {after: 2, command: ask, comment: "Was the guest house at the site full?"}
      - {after: 3, command: answer, comment: "Yes, for the whole week."}
      - {after: 3, command: approve, comment: Agreed beforehand.}
      - {after: 1, command: comment, by: max, private: true, comment: Next time we should book the guest house earlier.}
      - {after: 16, command: ask, comment: "Which class was the train ticket?"}
  - hours_ago: 28
    requester: tara
    type: leave
    title: Trek in Sikkim
    context: {kind: annual, days: 9}
    dates: {first_day: 34}
    moves: [{after: 6, command: approve}]
  - {hours_ago: 26, requester: max, type: claim, title: Team dinner, context: {category: meals, amount: 12600}, moves: [{after: 4, command: approve}]}
  - hours_ago: 19
    requester: ravi
    type: leave
    title: Moving house
    context: {kind: annual, days: 6, reason: Kiran has agreed to cover my on-call days.}
    dates: {first_day: 12}
  - hours_ago: 14
    requester: zoya
    type: travel
    title: Supplier audit in Penang
    context:
      destination: Abroad
      companion: kiran
      costs:
        - {item: Flights, amount: 46200}
        - {item: "Hotel, four nights", amount: 27640.5}
        - {item: Visa, amount: 3100}
    dates: {first_day: 25}
  - hours_ago: 90
    requester: eve
    type: expense_claim
    title: Customer visit in Chennai
    receipts: items
    context:
      abroad: false
      items:
        - {item: Train, cost_centre: Engineering, amount: 4300}
        - {item: Taxi, cost_centre: Engineering, amount: 1400}
        - {item: Dinner with the customer, cost_centre: Sales, amount: 5200}
    moves:
      - {after: 3, command: approve}
      - {after: 20, command: approve, lines: [{id: 2, amount: 800}], comment: The limit for a taxi is 800.}
  - hours_ago: 40
    requester: eve
    type: expense_claim
    title: Trade fair in Singapore
    receipts: items
    context:
      abroad: true
      note: Three days at the stnad.
      items:
        - {item: Flights, cost_centre: Engineering, amount: 38200}
        - {item: Hire of the stand, cost_centre: Sales, amount: 54000}
        - {item: Brochures, cost_centre: Sales, amount: 6500}
        - {item: Spare parts, cost_centre: Support, amount: 2900}
    moves:
      - {after: 2, command: approve}
      - {after: 5, command: approve}
      - {after: 10, command: edit, comment: A typo., context: {note: Three days at the stand.}}
      - {after: 4, command: approve}
  - hours_ago: 22
    requester: nikhil
    type: expense_claim
    title: Repairs on site in Nashik
    context:
      abroad: false
      items:
        - {item: "Hotel, three nights", cost_centre: Support, amount: 8400}
        - {item: Meals, cost_centre: Engineering, amount: 3150.5}
    moves: [{after: 3, command: approve}]
  - hours_ago: 16
    requester: ravi
    type: expense_claim
    title: Spare probes
    context:
      abroad: false
      items: [{item: Two oscilloscope probes, cost_centre: Engineering, amount: 9200}]
    moves:
      - {after: 2, command: watch, person: kiran}
      - {after: 1, command: add_approver, person: pia, when: BEFORE, comment: "Does the London lab have some to spare?"}
  - hours_ago: 11
    requester: arjun
    type: expense_claim
    title: Distributors' day
    context:
      abroad: false
      items:
        - {item: Hall, cost_centre: Sales, amount: 32000}
        - {item: Demonstration kits, cost_centre: Engineering, amount: 14800}
  - {hours_ago: 9, requester: tom, type: leave, title: Dentist, context: {kind: sick, days: 0.5}, dates: {first_day: 3}}
  - {hours_ago: 6, requester: nikhil, type: shift_swap, title: Friday's late shift, context: {counterpart: tara}}
  - {hours_ago: 4, requester: ravi, initiator: max, type: leave, title: Called in sick, context: {kind: sick, days: 1}, dates: {first_day: 0}}
  - {hours_ago: 2, requester: kiran, type: timesheet, title: Last week's hours, context: {project: monsoon, hours: 41}}
