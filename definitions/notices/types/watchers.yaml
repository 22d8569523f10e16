# For those who watch a request. The Hindi is model-written.

- &watched
  key: ntf.watching
  label: You are made a watcher of a request
  application: ntf
  category: STATUS
  channels:
    supported: [IN_APP, EMAIL, PUSH, SMS, WHATSAPP, CHAT]
    default: [IN_APP, EMAIL]
  destination: /console/requests/{{ data.instance_id }}
  collapse_seconds: 0
  expiry_hours: 720
  data_schema:
    type: object
    additionalProperties: false
    required: [instance_id, label, requester, status]
    properties:
      instance_id: {type: string}
      request_type: {type: string}
      label: {type: string}
      subject: {type: string}
      title: {type: string}
      requester: {type: string, format: person}
      status: {type: string}
      step_name: {type: string}
      context: {type: object}
      approved_amount: {type: number}
  examples:
    - instance_id: 0199c82c-c000-7000-8000-000000000001
      label: Expense claim
      title: Trade fair in Delhi
      requester: Meera Nair
      status: APPROVED
      step_name: Finance
      approved_amount: 18400
    - {instance_id: 0199c82c-c000-7000-8000-000000000002, label: Leave, requester: Meera Nair, status: REJECTED}
  templates:
    en:
      title: "You are watching: {{ data.label }} from {{ data.requester }}"
      body: >-
        {% if actor %}{{ actor }} made you{% else %}You were made{% endif %} a watcher of
        {{ data.requester }}'s request ({{ data.title | default: data.label }}).
        You can read it, and need not decide anything.
    hi:
      title: "आपकी नज़र में: {{ data.requester }} का अनुरोध ({{ data.label }})"
      body: >-
        आपको{% if actor %} {{ actor }} द्वारा{% endif %} {{ data.requester }} के अनुरोध
        ({{ data.title | default: data.label }}) का प्रेक्षक बनाया गया है।
        आप इसे पढ़ सकते हैं; आपको कोई निर्णय नहीं लेना है।

- <<: *watched
  key: ntf.step_approved
  label: A step that you are told of is approved
  templates:
    en:
      title: "A step is approved: {{ data.label }} from {{ data.requester }}"
      body: >-
        {{ data.requester }}'s request ({{ data.title | default: data.label }}) has passed
        {% if data.step_name %}the step “{{ data.step_name }}”{% else %}a step{% endif %}.
        You can read it, and will hear its outcome.
    hi:
      title: "एक चरण स्वीकृत: {{ data.requester }} का अनुरोध ({{ data.label }})"
      body: >-
        {{ data.requester }} के अनुरोध ({{ data.title | default: data.label }}) का
        {% if data.step_name %}चरण “{{ data.step_name }}”{% else %}एक चरण{% endif %} स्वीकृत हो गया है।
        आप इसे पढ़ सकते हैं, और परिणाम आपको बताया जाएगा।

- <<: *watched
  key: ntf.watched_decided
  label: A request that you watch is decided
  templates:
    en:
      title: "{{ data.status | capitalize }}: {{ data.label }} from {{ data.requester }}"
      body: >-
        {{ data.requester }}'s request ({{ data.title | default: data.label }}), which you watch,
        was {{ data.status | downcase }}.
        {%- if data.status == "APPROVED" and data.approved_amount != nil %} Approved amount: {{ data.approved_amount | money }}.{% endif %}
    hi:
      title: >-
        {% case data.status %}{% when "APPROVED" %}स्वीकृत{% when "REJECTED" %}अस्वीकृत{% else %}रद्द{% endcase %}:
        {{ data.requester }} का अनुरोध ({{ data.label }})
      body: >-
        {{ data.requester }} का अनुरोध ({{ data.title | default: data.label }}), जिसके आप प्रेक्षक हैं,
        {% case data.status %}{% when "APPROVED" %}स्वीकृत{% when "REJECTED" %}अस्वीकृत{% else %}रद्द{% endcase %}
        किया गया।
        {%- if data.status == "APPROVED" and data.approved_amount != nil %} स्वीकृत राशि: {{ data.approved_amount | money }}।{% endif %}
