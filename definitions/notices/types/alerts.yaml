# For admins, and in the system tenant for operators. The Hindi is model-written.

- &about_request
  <<: &alert
    application: ntf
    category: SYSTEM
    severity: WARNING
    preference_mode: MANDATORY
    audience_kinds: [PEOPLE, ROLES, SYSTEM]
    channels: {supported: [IN_APP, EMAIL, PUSH], default: [IN_APP, EMAIL]}
    collapse_seconds: 3600
  key: ntf.request_blocked
  label: A request has no approver
  destination: /console/requests/{{ data.instance_id }}
  data_schema:
    type: object
    additionalProperties: false
    required: [instance_id, label, requester]
    properties:
      instance_id: {type: string}
      request_type: {type: string}
      label: {type: string}
      subject: {type: string}
      title: {type: string}
      requester: {type: string, format: person}
      step: {type: integer}
      step_name: {type: string}
      group: {type: object}
      handler: {type: string}
      reason: {type: string}
  examples:
    - instance_id: 0199c82c-c000-7000-8000-000000000001
      label: Leave
      requester: Meera Nair
      step: 1
      step_name: Manager
      handler: on_approved
      reason: Nobody is available
  templates:
    en:
      title: "Blocked: {{ data.label }} from {{ data.requester }} has no approver"
      body: >-
        {{ data.requester }}'s request is blocked at the step "{{ data.step_name }}"
        {%- if data.group %} ({{ data.group.key }}){% endif %}. Assign someone, or
        correct the manager or role in the directory and it will resume by itself. Reason: {{ data.reason }}
    hi:
      title: "रुका हुआ: {{ data.requester }} के अनुरोध ({{ data.label }}) का कोई स्वीकर्ता नहीं"
      body: >-
        {{ data.requester }} का अनुरोध "{{ data.step_name }}"
        {%- if data.group %} ({{ data.group.key }}){% endif %} चरण पर रुका है। किसी को नियुक्त करें, या
        निर्देशिका में प्रबंधक या भूमिका ठीक करें; तब यह अपने-आप आगे बढ़ेगा। कारण: {{ data.reason }}

- <<: *alert
  key: ntf.requests_blocked
  label: Many requests lose their approver at once
  destination: /console/admin/attention
  data_schema:
    type: object
    additionalProperties: false
    required: [requests]
    properties:
      requests: {type: integer}
  examples:
    - {requests: 4200}
  templates:
    en:
      title: "Blocked: {{ data.requests | number }} requests have no approver"
      body: >-
        A change in the directory or in a chain has left {{ data.requests | number }} requests with
        nobody to approve them. Correct the manager or role, and they will resume by themselves.
    hi:
      title: "रुके हुए: {{ data.requests | number }} अनुरोधों का कोई स्वीकर्ता नहीं"
      body: >-
        निर्देशिका या शृंखला में बदलाव के बाद {{ data.requests | number }} अनुरोधों का कोई स्वीकर्ता नहीं रहा।
        प्रबंधक या भूमिका ठीक करें; तब ये अपने-आप आगे बढ़ेंगे।

- <<: *about_request
  key: ntf.request_stuck
  label: A request is stuck
  templates:
    en:
      title: "Stuck: {{ data.label }} from {{ data.requester }}"
      body: >-
        Nobody has decided the step "{{ data.step_name }}" of {{ data.requester }}'s request, and it
        cannot be escalated further. Speak to its approvers. An HR admin can also reassign the task.
    hi:
      title: "अटका हुआ: {{ data.requester }} का अनुरोध ({{ data.label }})"
      body: >-
        {{ data.requester }} के अनुरोध के "{{ data.step_name }}" चरण पर किसी ने निर्णय नहीं लिया, और इसे और
        ऊपर नहीं भेजा जा सकता। स्वीकर्ताओं से बात करें। HR एडमिन कार्य किसी और को भी सौंप सकते हैं।

- <<: *about_request
  key: ntf.handler_failed
  label: A module has not taken a decision in
  templates:
    en:
      title: "Handler failed: {{ data.label }} from {{ data.requester }}"
      body: >-
        The decision on {{ data.requester }}'s request is saved, but its module has not acted on it.
        Once the module works, call it again from the request. Reason: {{ data.reason }}
    hi:
      title: "हैंडलर विफल: {{ data.requester }} का अनुरोध ({{ data.label }})"
      body: >-
        {{ data.requester }} के अनुरोध का निर्णय सुरक्षित है, पर मॉड्यूल ने उसे लागू नहीं किया।
        मॉड्यूल ठीक होने पर अनुरोध से उसे दोबारा बुलाएँ। कारण: {{ data.reason }}

- <<: *about_request
  key: ntf.handler_held
  label: A decision is held from its module
  templates:
    en:
      title: "Held: {{ data.label }} from {{ data.requester }}"
      body: >-
        {{ data.requester }}'s request was raised before a module took its type over, so the module has not
        been told of the decision. Open the request to release it to the module, or to keep it from it.
    hi:
      title: "रोका गया: {{ data.requester }} का अनुरोध ({{ data.label }})"
      body: >-
        {{ data.requester }} का अनुरोध मॉड्यूल के इस प्रकार को सँभालने से पहले दाखिल हुआ था, इसलिए मॉड्यूल को
        निर्णय नहीं बताया गया। अनुरोध खोलकर तय करें कि इसे मॉड्यूल को जारी करना है या नहीं।

- <<: *alert
  key: ntf.command_failed
  label: An action on a request fails
  destination: /console/requests?mine=false&request_type={{ data.request_type }}&subject={{ data.subject }}
  data_schema:
    type: object
    additionalProperties: false
    properties: {request_type: {type: string}, subject: {type: string}, command: {type: string}, reason: {type: string}}
  examples: [{request_type: leave, subject: LV-204, command: approve, reason: Unexpected error}]
  templates:
    en:
      title: "Failed: {{ data.command }} on {{ data.request_type }} {{ data.subject | truncate: 40 }}"
      body: >-
        The command "{{ data.command }}" failed and changed nothing. It can be tried again. If it
        keeps failing, tell whoever runs this service, whose log has more.
        Reason: {{ data.reason }}
    hi:
      title: "विफल: {{ data.request_type }} {{ data.subject | truncate: 40 }} पर {{ data.command }}"
      body: >-
        "{{ data.command }}" आदेश विफल रहा और कुछ नहीं बदला। इसे दोबारा आज़माया जा सकता है। बार-बार विफल हो तो
        सेवा के संचालक को बताएँ, जिनके लॉग में अधिक जानकारी है।
        कारण: {{ data.reason }}

- <<: *alert
  key: ntf.work_parked
  label: Background work keeps failing
  destination: /console/admin/history/parked
  data_schema:
    type: object
    additionalProperties: false
    properties: {entry_id: {type: string}, kind: {type: string}, type: {type: string}, reason: {type: string}}
  examples: [{entry_id: 0199c82c-c000-7000-8000-000000000001, kind: event, reason: KeyError}]
  templates:
    en:
      title: Background work is parked
      body: >-
        An item of work ({{ data.type | default: data.kind }}) kept failing and has been set aside. Nothing is lost: replay it
        once the cause is mended. Reason: {{ data.reason }}
    hi:
      title: पृष्ठभूमि का काम रोका गया है
      body: >-
        एक काम ({{ data.type | default: data.kind }}) बार-बार विफल हुआ, इसलिए अलग रख दिया गया है। कुछ खोया नहीं है: कारण दूर होने
        पर इसे दोबारा चलाएँ। कारण: {{ data.reason }}

- &about_channel
  <<: *alert
  key: ntf.channel_misconfigured
  label: A provider refuses its credentials
  destination: /console/admin/channels/{{ data.channel }}
  collapse_seconds: 120
  data_schema:
    type: object
    additionalProperties: false
    required: [channel]
    properties:
      channel: {type: string}
      provider: {type: string}
      default: {type: boolean}
      backup: {type: boolean}
      minutes: {type: integer}
      cap: {type: integer}
      failures: {type: integer}
      attempts: {type: integer}
      reason: {type: string}
  examples: [{channel: SMS, provider: sns, default: false, cap: 5000, failures: 18, attempts: 20, reason: AuthorizationError}]
  templates:
    en:
      title: "The {{ data.channel | channel }} channel is misconfigured"
      body: >-
        The provider "{{ data.provider }}" cannot send, because of its credentials, settings or limits
        ({{ data.reason }}). Messages go to the next provider, or are kept and retried.
        {% if data.default %}Whoever runs this service must correct its account. Meanwhile you can add a provider of your own.
        {%- else %}The channel's page says what to correct.{% endif %}
    hi:
      title: "{{ data.channel | channel }} चैनल की सेटिंग गलत है"
      body: >-
        प्रदाता "{{ data.provider }}" अपने क्रेडेंशियल, सेटिंग या सीमा के कारण भेज नहीं पा रहा ({{ data.reason }})। संदेश अगले
        प्रदाता को दिए जाते हैं, या रखकर दोबारा भेजे जाते हैं। {% if data.default %}यह खाता सेवा के संचालक को ठीक करना होगा। तब तक आप अपना प्रदाता जोड़ सकते हैं।
        {%- else %}क्या ठीक करना है, यह चैनल के पेज पर लिखा है।{% endif %}

- <<: *about_channel
  key: ntf.channel_warning
  label: A provider may drop messages without saying so
  examples:
    - {channel: SMS, provider: sns, default: false, reason: sns_sandbox}
    - {channel: SMS, provider: sns, default: true, reason: sns_low_spend_limit}
    - {channel: SMS, provider: gateway, default: false, reason: gateway_low_balance}
  templates:
    en:
      title: "The {{ data.channel | channel }} channel may be losing messages"
      body: >-
        The provider "{{ data.provider }}" accepts messages that it may not deliver, so they show as sent.
        {% if data.reason == "sns_sandbox" %}Its account is in Amazon's SMS sandbox, which reaches only verified numbers.
        {%- elsif data.reason == "sns_low_spend_limit" %}Its monthly spending limit at Amazon is unset or at most USD 1, and messages past it are dropped.
        {%- else %}Reason: {{ data.reason }}.{% endif %}
        {% if data.default %}Whoever runs this service must change that.{% else %}Change that with the provider.{% endif %}
    hi:
      title: "{{ data.channel | channel }} चैनल के संदेश खो सकते हैं"
      body: >-
        प्रदाता "{{ data.provider }}" ऐसे संदेश भी स्वीकार करता है जिन्हें वह शायद न पहुँचाए, इसलिए वे भेजे हुए दिखते हैं।
        {% if data.reason == "sns_sandbox" %}इसका खाता Amazon के SMS सैंडबॉक्स में है, जो केवल सत्यापित नंबरों तक पहुँचता है।
        {%- elsif data.reason == "sns_low_spend_limit" %}Amazon पर इसकी मासिक खर्च सीमा तय नहीं है या अधिकतम 1 USD है, और उसके बाद के संदेश छोड़ दिए जाते हैं।
        {%- else %}कारण: {{ data.reason }}।{% endif %}
        {% if data.default %}इसे सेवा के संचालक को बदलना होगा।{% else %}इसे प्रदाता के यहाँ बदलें।{% endif %}

- <<: *about_channel
  key: ntf.channel_account_down
  label: A provider keeps failing
  examples:
    - {channel: EMAIL, provider: smtp, default: false, backup: true, minutes: 12, reason: smtp_unreachable}
    - {channel: EMAIL, provider: smtp, default: true, backup: false, minutes: 5, reason: smtp_432}
  templates:
    en:
      title: "A provider of the {{ data.channel | channel }} channel keeps failing"
      body: >-
        The provider "{{ data.provider }}" has been failing for {{ data.minutes | number }} minutes ({{ data.reason }}).
        {% if data.backup %}Messages go on to the next provider.{% else %}Messages are delayed, and may fail if this lasts.{% endif %}
        {%- if data.default %} Whoever runs this service must look into it.{% endif %}
    hi:
      title: "{{ data.channel | channel }} चैनल का एक प्रदाता लगातार विफल हो रहा है"
      body: >-
        प्रदाता "{{ data.provider }}" {{ data.minutes | number }} मिनट से विफल हो रहा है ({{ data.reason }})।
        {% if data.backup %}संदेश अगले प्रदाता को दिए जा रहे हैं।{% else %}संदेशों में देर हो रही है, और ऐसा ही रहा तो वे विफल हो सकते हैं।{% endif %}
        {%- if data.default %} इसे सेवा के संचालक को देखना होगा।{% endif %}

- <<: *about_channel
  key: ntf.channel_cap_reached
  label: A channel reaches its monthly cap
  templates:
    en:
      title: "The {{ data.channel | channel }} channel has reached its monthly cap"
      body: This month's cap of {{ data.cap | number }} is used up. Nothing more goes out on this channel until next month, unless the cap is raised.
    hi:
      title: "{{ data.channel | channel }} चैनल की मासिक सीमा पूरी हो गई है"
      body: इस महीने की {{ data.cap | number }} की सीमा पूरी हो गई है। सीमा बढ़ाए बिना अगले महीने तक इस चैनल से कुछ नहीं भेजा जाएगा।

- <<: *about_channel
  key: ntf.channel_failing
  label: Many messages on a channel fail
  collapse_seconds: 3600
  templates:
    en:
      title: "The {{ data.channel | channel }} channel is failing"
      body: "{{ data.failures }} of {{ data.attempts }} recent attempts failed. The latest reason: {{ data.reason }}"
    hi:
      title: "{{ data.channel | channel }} चैनल विफल हो रहा है"
      body: "हाल के {{ data.attempts }} में से {{ data.failures }} प्रयास विफल रहे। ताज़ा कारण: {{ data.reason }}"

- <<: *alert
  key: ntf.message_failed
  label: A required message cannot be delivered
  destination: /console/admin/history/deliveries/{{ data.delivery_id }}
  data_schema:
    type: object
    additionalProperties: false
    properties:
      delivery_id: {type: string}
      notice_type: {type: string}
      notice_label: {type: string}
      recipient: {type: string, format: person}
      channel: {type: string}
      reason: {type: string}
  examples: [{notice_type: payroll.payslip_ready, recipient: Meera Nair, channel: EMAIL, reason: smtp_550}]
  templates:
    en:
      title: "A required message to {{ data.recipient }} failed"
      body: >-
        "{{ data.notice_label | default: data.notice_type }}" could not be delivered to {{ data.recipient }} by {{ data.channel | channel }}
        and is in their notification centre instead. Open this to see why, and what to do.
    hi:
      title: "{{ data.recipient }} को आवश्यक संदेश नहीं पहुँचा"
      body: >-
        "{{ data.notice_label | default: data.notice_type }}" {{ data.channel | channel }} से {{ data.recipient }} तक नहीं पहुँच सका।
        यह उनके सूचना केंद्र में दिखाया गया है। कारण और उपाय देखने के लिए इसे खोलें।

- <<: *alert
  key: ntf.webhook_failed
  label: A webhook cannot be delivered
  destination: /console/admin/webhooks/{{ data.endpoint_id }}
  data_schema:
    type: object
    additionalProperties: false
    properties:
      endpoint_id: {type: string}
      host: {type: string}
      description: {type: string}
      event_type: {type: string}
      attempts: {type: integer}
      disabled: {type: boolean}
      reason: {type: string}
  examples:
    - {host: erp.example.com, description: Payroll, event_type: ntf.instance.completed, attempts: 8, disabled: true, reason: http_410}
  templates:
    en:
      title: "A webhook to {{ data.description | default: data.host | truncate: 80 }} failed"
      body: >-
        The event {{ data.event_type }} could not be delivered to {{ data.host }} ({{ data.reason }}). It is in
        the dead-letter list, where you can replay it.
        {%- if data.disabled %} The endpoint is now disabled.{% endif %}
    hi:
      title: "{{ data.description | default: data.host | truncate: 80 }} को भेजा गया वेबहुक विफल रहा"
      body: >-
        इवेंट {{ data.event_type }} {{ data.host }} तक नहीं पहुँच सका ({{ data.reason }})। यह विफल संदेशों की सूची
        में है, जहाँ से आप इसे दोबारा भेज सकते हैं।
        {%- if data.disabled %} यह एंडपॉइंट अब बंद कर दिया गया है।{% endif %}

- <<: *alert
  key: ntf.proposal_failed
  label: An approved change to a chain cannot be made
  destination: /console/requests/{{ data.instance_id }}
  collapse_seconds: 0
  data_schema:
    type: object
    additionalProperties: false
    required: [instance_id, title, status, reason]
    properties:
      instance_id: {type: string}
      title: {type: string}
      status: {type: string}
      reason: {type: string}
  examples:
    - instance_id: 0199c82c-c000-7000-8000-000000000001
      title: Publish a chain for Leave
      status: FAILED
      reason: The versions of Leave have changed since this was proposed. Propose it again.
  templates:
    en:
      title: >-
        {% if data.status == "FAILED" %}Not done{% else %}Done in part{% endif %}: {{ data.title }}
      body: >-
        A second admin approved this, but NTF could not do
        {% if data.status == "FAILED" %}it{% else %}all of it{% endif %}. {{ data.reason }}
    hi:
      title: >-
        {% if data.status == "FAILED" %}नहीं हुआ{% else %}आंशिक रूप से हुआ{% endif %}: {{ data.title }}
      body: >-
        दूसरे एडमिन ने इसे स्वीकृत किया, पर NTF इसे
        {% if data.status != "FAILED" %}पूरा {% endif %}नहीं कर सका। कारण: {{ data.reason }}
