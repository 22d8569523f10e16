# For those who can act on a task. The Hindi is model-written.

- &task
  key: ntf.task_assigned
  label: A request needs your approval
  application: ntf
  category: APPROVAL
  channels: &channels
    supported: [IN_APP, EMAIL, PUSH, SMS, WHATSAPP, CHAT]
    default: [IN_APP, EMAIL, PUSH, CHAT]
  destination: /console/tasks/{{ data.task_id }}
  collapse_seconds: 0
  data_schema:
    type: object
    additionalProperties: false
    required: [task_id, label, requester, assignee]
    properties:
      task_id: {type: string}
      instance_id: {type: string}
      request_type: {type: string}
      label: {type: string}
      subject: {type: string}
      title: {type: string}
      requester: {type: string, format: person}
      initiator: {type: string, format: person}
      assignee: {type: string, format: person}
      revision: {type: integer}
      step: {type: integer}
      step_name: {type: string}
      group: {type: object}
      added_by: {type: string, format: person}
      escalation_level: {type: integer}
      due_at: {type: string}
      context: {type: object}
  examples:
    - task_id: 0199c82c-c000-7000-8000-000000000001
      request_type: leave
      label: Leave
      title: Three days in May
      requester: Meera Nair
      assignee: recipient
      revision: 1
      step: 1
      step_name: Manager
      due_at: "2026-05-06T09:30:00Z"
      context: {days: 3}
    - task_id: 0199c82c-c000-7000-8000-000000000002
      label: Expense claim
      requester: Meera Nair
      assignee: Vikram Shah
      revision: 2
      added_by: Anil Rao
      group: {key: Sales, amount: 14200}
  templates:
    en:
      title: "Approval needed: {{ data.label }} from {{ data.requester }}"
      body: >-
        {{ data.requester }} asks for your approval: {{ data.title | default: data.label }}.
        {%- if data.added_by %} {{ data.added_by }} added this approval.{% endif %}
        {%- if data.group %} Your share: {{ data.group.key }}, {{ data.group.amount | money }}.{% endif %}
        {%- if data.revision and data.revision > 1 %} The request has been revised.{% endif %}
        {%- if data.assignee != recipient %} You are standing in for {{ data.assignee }}.{% endif %}
        {%- if data.due_at %} Please decide by {{ data.due_at | datetime }}.{% endif %}
    hi:
      title: "स्वीकृति चाहिए: {{ data.requester }} का अनुरोध ({{ data.label }})"
      body: >-
        {{ data.requester }} ने आपकी स्वीकृति माँगी है: {{ data.title | default: data.label }}।
        {%- if data.added_by %} यह स्वीकृति {{ data.added_by }} ने जोड़ी है।{% endif %}
        {%- if data.group %} आपका हिस्सा: {{ data.group.key }}, {{ data.group.amount | money }}।{% endif %}
        {%- if data.revision and data.revision > 1 %} अनुरोध में बदलाव किया गया है।{% endif %}
        {%- if data.assignee != recipient %} यह निर्णय आपको {{ data.assignee }} की ओर से लेना है।{% endif %}
        {%- if data.due_at %} कृपया {{ data.due_at | datetime }} तक निर्णय लें।{% endif %}

- <<: *task
  key: ntf.task_reminder
  label: A request is still waiting for you
  category: REMINDER
  templates:
    en:
      title: "Reminder: {{ data.label }} from {{ data.requester }} is waiting"
      body: >-
        {{ data.requester }} is still waiting for your decision: {{ data.title | default: data.label }}.
        {%- if data.group %} Your share: {{ data.group.key }}, {{ data.group.amount | money }}.{% endif %}
        {%- if data.assignee != recipient %} You are standing in for {{ data.assignee }}.{% endif %}
        {%- if data.due_at %} Please decide by {{ data.due_at | datetime }}.{% endif %}
    hi:
      title: "अनुस्मारक: {{ data.requester }} का अनुरोध ({{ data.label }}) लंबित है"
      body: >-
        {{ data.requester }} को अब भी आपके निर्णय की प्रतीक्षा है: {{ data.title | default: data.label }}।
        {%- if data.group %} आपका हिस्सा: {{ data.group.key }}, {{ data.group.amount | money }}।{% endif %}
        {%- if data.assignee != recipient %} यह निर्णय आपको {{ data.assignee }} की ओर से लेना है।{% endif %}
        {%- if data.due_at %} कृपया {{ data.due_at | datetime }} तक निर्णय लें।{% endif %}

- <<: *task
  key: ntf.task_escalated
  label: A late request is escalated to you
  severity: WARNING
  templates:
    en:
      title: "Escalated to you: {{ data.label }} from {{ data.requester }}"
      body: >-
        A request from {{ data.requester }} was not decided in time, so you can now decide it too:
        {{ data.title | default: data.label }}.
        {%- if data.group %} Your share: {{ data.group.key }}, {{ data.group.amount | money }}.{% endif %}
        {%- if data.assignee != recipient %} You are standing in for {{ data.assignee }}.{% endif %}
        {%- if data.due_at %} Please decide by {{ data.due_at | datetime }}.{% endif %}
    hi:
      title: "देरी के कारण आपके पास: {{ data.requester }} का अनुरोध ({{ data.label }})"
      body: >-
        {{ data.requester }} के अनुरोध पर समय से निर्णय नहीं हुआ, इसलिए अब आप भी निर्णय ले सकते हैं:
        {{ data.title | default: data.label }}।
        {%- if data.group %} आपका हिस्सा: {{ data.group.key }}, {{ data.group.amount | money }}।{% endif %}
        {%- if data.assignee != recipient %} यह निर्णय आपको {{ data.assignee }} की ओर से लेना है।{% endif %}
        {%- if data.due_at %} कृपया {{ data.due_at | datetime }} तक निर्णय लें।{% endif %}

- <<: *task
  key: ntf.task_reassigned
  label: A request is moved to you
  templates:
    en:
      title: "Now with you: {{ data.label }} from {{ data.requester }}"
      body: >-
        A request from {{ data.requester }} has been reassigned to you for approval:
        {{ data.title | default: data.label }}.
        {%- if data.group %} Your share: {{ data.group.key }}, {{ data.group.amount | money }}.{% endif %}
        {%- if data.assignee != recipient %} You are standing in for {{ data.assignee }}.{% endif %}
        {%- if data.due_at %} Please decide by {{ data.due_at | datetime }}.{% endif %}
    hi:
      title: "अब आपके पास: {{ data.requester }} का अनुरोध ({{ data.label }})"
      body: >-
        {{ data.requester }} का अनुरोध स्वीकृति के लिए आपको सौंपा गया है:
        {{ data.title | default: data.label }}।
        {%- if data.group %} आपका हिस्सा: {{ data.group.key }}, {{ data.group.amount | money }}।{% endif %}
        {%- if data.assignee != recipient %} यह निर्णय आपको {{ data.assignee }} की ओर से लेना है।{% endif %}
        {%- if data.due_at %} कृपया {{ data.due_at | datetime }} तक निर्णय लें।{% endif %}

- <<: *task
  key: ntf.task_delegated
  label: A waiting request is delegated to you
  templates:
    en:
      title: "Delegated to you: {{ data.label }} from {{ data.requester }}"
      body: >-
        You are standing in for {{ data.assignee }}, who has a request from {{ data.requester }}
        waiting: {{ data.title | default: data.label }}.
        {%- if data.group %} Your share: {{ data.group.key }}, {{ data.group.amount | money }}.{% endif %}
        {%- if data.due_at %} Please decide by {{ data.due_at | datetime }}.{% endif %}
    hi:
      title: "आपको सौंपा गया: {{ data.requester }} का अनुरोध ({{ data.label }})"
      body: >-
        {{ data.requester }} के इस अनुरोध पर आपको {{ data.assignee }} की ओर से निर्णय लेना है:
        {{ data.title | default: data.label }}।
        {%- if data.group %} आपका हिस्सा: {{ data.group.key }}, {{ data.group.amount | money }}।{% endif %}
        {%- if data.due_at %} कृपया {{ data.due_at | datetime }} तक निर्णय लें।{% endif %}

- <<: *task
  key: ntf.task_resumed
  label: A task of yours no longer waits for an added approver
  data_schema:
    type: object
    additionalProperties: false
    required: [task_id, label, requester, assignee, person, approved]
    properties:
      task_id: {type: string}
      instance_id: {type: string}
      request_type: {type: string}
      label: {type: string}
      subject: {type: string}
      title: {type: string}
      requester: {type: string, format: person}
      assignee: {type: string, format: person}
      person: {type: string, format: person}
      approved: {type: boolean}
      due_at: {type: string}
      context: {type: object}
  examples:
    - &resumed
      task_id: 0199c82c-c000-7000-8000-000000000001
      label: Expense claim
      requester: Meera Nair
      assignee: recipient
      person: Anil Rao
      approved: true
      due_at: "2026-05-06T09:30:00Z"
    - {<<: *resumed, assignee: Vikram Shah, approved: false}
  templates:
    en:
      title: "Back with you: {{ data.label }} from {{ data.requester }}"
      body: >-
        {% if data.approved %}The approval asked of {{ data.person }} is given
        {%- else %}{{ data.person }} can no longer decide as an added approver{% endif %},
        so it is your turn: {{ data.title | default: data.label }}.
        {%- if data.assignee != recipient %} You are standing in for {{ data.assignee }}.{% endif %}
        {%- if data.due_at %} Please decide by {{ data.due_at | datetime }}.{% endif %}
    hi:
      title: "फिर आपके पास: {{ data.requester }} का अनुरोध ({{ data.label }})"
      body: >-
        {% if data.approved %}{{ data.person }} से माँगी गई स्वीकृति मिल गई है
        {%- else %}{{ data.person }} अब जोड़े गए स्वीकर्ता के रूप में निर्णय नहीं ले सकते{% endif %},
        इसलिए अब आपकी बारी है: {{ data.title | default: data.label }}।
        {%- if data.assignee != recipient %} यह निर्णय आपको {{ data.assignee }} की ओर से लेना है।{% endif %}
        {%- if data.due_at %} कृपया {{ data.due_at | datetime }} तक निर्णय लें।{% endif %}

- key: ntf.tasks_handed_over
  label: Many waiting requests come to you at once
  application: ntf
  category: APPROVAL
  channels: *channels
  destination: /console/tasks
  data_schema:
    type: object
    additionalProperties: false
    required: [tasks]
    properties:
      tasks: {type: integer}
      delegator: {type: string, format: person}
  examples:
    - {tasks: 4200}
    - {tasks: 35, delegator: Vikram Shah}
  templates:
    en:
      title: "Now with you: {{ data.tasks | number }} requests to approve"
      body: >-
        {{ data.tasks | number }} waiting requests have come to you,
        {%- if data.delegator %} because you are standing in for {{ data.delegator }}.
        {%- else %} because of a change in the organisation.{% endif %}
        They are all in your inbox.
    hi:
      title: "अब आपके पास: स्वीकृति के लिए {{ data.tasks | number }} अनुरोध"
      body: >-
        {% if data.delegator %}{{ data.delegator }} का प्रभार मिलने के कारण
        {%- else %}संगठन में बदलाव के कारण{% endif %}
        {{ data.tasks | number }} लंबित अनुरोध आपके पास आए हैं। ये सभी आपके इनबॉक्स में हैं।

- key: ntf.delegation_started
  label: You begin standing in for someone
  application: ntf
  category: APPROVAL
  channels: *channels
  destination: /console/tasks
  data_schema:
    type: object
    additionalProperties: false
    required: [delegator, starts_on, ends_on]
    properties: &delegation
      delegator: {type: string, format: person}
      delegate: {type: string, format: person}
      starts_on: {type: string}
      ends_on: {type: string}
      request_types: {type: array, items: {type: string}}
  examples:
    - {delegator: Vikram Shah, starts_on: "2026-06-02", ends_on: "2026-06-05"}
    - {delegator: Vikram Shah, starts_on: "2026-06-02", ends_on: "2026-06-02", request_types: [leave, claim]}
  templates:
    en:
      title: "You are standing in for {{ data.delegator }}"
      body: >-
        From {{ data.starts_on | date }} to {{ data.ends_on | date }} you can decide requests for
        {{ data.delegator }}
        {%- if data.request_types and data.request_types != empty %}
        ({{ data.request_types | join: ", " | replace: "_", " " }}){% endif %}.
        Any that are waiting are now in your inbox.
    hi:
      title: "{{ data.delegator }} की स्वीकृतियाँ आपको सौंपी गई हैं"
      body: >-
        {{ data.starts_on | date }} से {{ data.ends_on | date }} तक आप {{ data.delegator }} की ओर से अनुरोधों
        {%- if data.request_types and data.request_types != empty %}
        ({{ data.request_types | join: ", " | replace: "_", " " }}){% endif %}
        पर निर्णय ले सकते हैं। लंबित अनुरोध अब आपके इनबॉक्स में हैं।

- key: ntf.delegation_reduced
  label: A delegation of yours now covers less
  application: ntf
  category: APPROVAL
  channels: *channels
  destination: /console/delegations
  data_schema:
    type: object
    additionalProperties: false
    required: [delegator, delegate, starts_on, ends_on]
    properties: *delegation
  examples:
    - {delegator: Vikram Shah, delegate: Meera Iyer, starts_on: "2026-06-02", ends_on: "2026-06-03"}
    - {delegator: Vikram Shah, delegate: Meera Iyer, starts_on: "2026-06-02", ends_on: "2026-06-05", request_types: [leave]}
  templates:
    en:
      title: "Changed: {{ data.delegate }} standing in for {{ data.delegator }}"
      body: >-
        {{ data.delegate }} can now decide requests for {{ data.delegator }}
        {%- if data.request_types and data.request_types != empty %}
        (only {{ data.request_types | join: ", " | replace: "_", " " }}){% endif %}
        from {{ data.starts_on | date }} to {{ data.ends_on | date }}. This is less than before.
    hi:
      title: "बदलाव: {{ data.delegator }} की ओर से {{ data.delegate }} का प्रभार"
      body: >-
        अब {{ data.delegate }} को {{ data.starts_on | date }} से {{ data.ends_on | date }} तक
        {{ data.delegator }} की ओर से अनुरोधों
        {%- if data.request_types and data.request_types != empty %}
        (केवल {{ data.request_types | join: ", " | replace: "_", " " }}){% endif %}
        पर निर्णय लेने का अधिकार है। यह पहले से कम है।

- key: ntf.delegation_ended
  label: A delegation of yours ends early
  application: ntf
  category: APPROVAL
  channels: *channels
  destination: /console/delegations
  data_schema:
    type: object
    additionalProperties: false
    required: [delegator, delegate, starts_on, ends_on, reason]
    properties:
      <<: *delegation
      reason: {type: string}
  examples:
    - {delegator: Vikram Shah, delegate: Meera Iyer, starts_on: "2026-06-02", ends_on: "2026-06-05", reason: REVOKED}
    - {delegator: Vikram Shah, delegate: Meera Iyer, starts_on: "2026-06-02", ends_on: "2026-06-05", reason: REPLACED}
    - {delegator: Vikram Shah, delegate: Meera Iyer, starts_on: "2026-06-02", ends_on: "2026-06-05", reason: DELEGATOR_LEFT}
    - {delegator: Vikram Shah, delegate: Meera Iyer, starts_on: "2026-06-02", ends_on: "2026-06-05", reason: DELEGATE_LEFT}
  templates:
    en:
      title: "{{ data.delegate }} no longer stands in for {{ data.delegator }}"
      body: >-
        The delegation for {{ data.starts_on | date }} to {{ data.ends_on | date }} has ended early.
        {%- case data.reason %}
        {%- when "DELEGATE_LEFT" %} {{ data.delegate }} is no longer active. If you will be away, choose someone else.
        {%- when "DELEGATOR_LEFT" %} {{ data.delegator }} is no longer active.
        {%- when "REPLACED" %} Someone else stands in instead.
        {%- else %} It was revoked.
        {%- endcase %}
    hi:
      title: "{{ data.delegator }} की ओर से {{ data.delegate }} का प्रभार समाप्त हुआ"
      body: >-
        {{ data.starts_on | date }} से {{ data.ends_on | date }} तक का प्रभार समय से पहले समाप्त हो गया है।
        {%- case data.reason %}
        {%- when "DELEGATE_LEFT" %} {{ data.delegate }} अब सक्रिय नहीं हैं। यदि आप अनुपस्थित रहेंगे, तो किसी और को चुनें।
        {%- when "DELEGATOR_LEFT" %} {{ data.delegator }} अब सक्रिय नहीं हैं।
        {%- when "REPLACED" %} यह अब किसी और को सौंपा गया है।
        {%- else %} इसे निरस्त कर दिया गया।
        {%- endcase %}
