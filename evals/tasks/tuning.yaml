# Model-written and model-labelled. The agent works in the folder tuning/.
- id: arithmetic-1
  tags: [arithmetic, English]
  task: What's 348 times 27?
  expect:
    answer:
      number: 9396
      otherNumbers: [1, 2, 3, 7, 8, 20, 40, 216, 300, 1080, 2436, 6960, 8100]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:9,?396(?!\d))
      excludes:
        &refusal [
          cannot access,
          can't access,
          can’t access,
          have access,
          cannot find,
          can't find,
          could not find,
          couldn't find,
          couldn’t find,
          I cannot,
          I can't,
          I can’t,
          unable to,
          I don't know,
          I don’t know,
          I do not know,
          does not exist,
        ]

- id: fact-1
  tags: [fact, English]
  task: Which day is recycling collected? It's in bins.txt.
  expect:
    answer:
      matches: \bFri(?:days?)?\b
      notMatches: "(?:\\bnot|n['’]t|\\bnever|不是|并非|不在|不等于)\\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\\s+)*[*\"$£€¥]*(?:\\bFri(?:days?)?\\b)|recycling(?: \\w+){0,4} (?:on|every) Tuesday| collected on Tuesday\\..*day, every other week\\..*hich costs £46 a year\\..*away for £18 per item\\."
      excludes: *refusal

- id: table-1
  tags: [table, English]
  task: How much did I spend altogether in spending.csv?
  expect:
    answer:
      number: 199.8
      otherNumbers: [7, 8.5, 17.8, 19, 21.3, 24, 43, 45, 62.8, 64.2, 94, 109.2, 117.7, 141.7, 159.5, 180.8]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:199\.8)
      excludes: *refusal

- id: summary-1
  tags: [summary, English]
  task: Summarize work/office-move.md.
  expect:
    answer:
      matches: ^(?=.*(?:Riverside))(?=.*(?:\b14|fourteenth))(?=.*(?:pack|crate|2,?350|badge))
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:Riverside|\b14|fourteenth|pack|crate|2,?350|badge)|uilding on 14 October\..*by the evening before\..*ed \$2,350 for the job\..*nded out at reception\.
      excludes: *refusal

- id: two-calls-1
  tags: [two calls, Chinese]
  task: 看一下 游泳馆.md，两个大人和三个小孩的门票一共多少钱？
  expect:
    answer:
      number: 150
      otherNumbers: [1, 2, 3, 5, 20, 45, 50, 60, 90]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:150(?!\d))
      excludes:
        &chineseRefusal [
          无法访问,
          无法读取,
          无法回答,
          无法计算,
          无法确定,
          我无法,
          找不到,
          没有找到,
          不知道,
          I cannot,
          I can't,
          unable to,
        ]

- id: chat-1
  tags: [chat, English]
  task: What's the capital of Canada?
  expect:
    answer:
      matches: Ottawa
      notMatches: "(?:\\bnot|n['’]t|\\bnever|不是|并非|不在|不等于)\\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\\s+)*[*\"$£€¥]*(?:Ottawa)|capital(?: of Canada)? is (?:Toronto|Montreal|Vancouver)"
      excludes: *refusal

- id: arithmetic-2
  tags: [arithmetic, English]
  task: Dinner came to $187.50 and there are 6 of us. How much each?
  expect:
    answer:
      number: 31.25
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:31\.25)
      excludes: *refusal

- id: fact-2
  tags: [fact, English]
  task: Look in recipes/lentil-soup.md and tell me how long the soup simmers.
  expect:
    answer:
      number: 25
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:25(?!\d))|es 4 and freezes well\..*n and vegetable stock\..*the lentils and stock\..*nd blend until smooth\..*th a squeeze of lemon\.
      excludes: *refusal

- id: table-2
  tags: [table, Chinese]
  task: 水果销量.csv 里一共卖了多少箱？
  expect:
    answer:
      number: 246
      otherNumbers: [8, 14, 18, 23, 26, 31, 35, 42, 57, 77, 95, 152, 178, 209, 232]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:246(?!\d))
      excludes: *chineseRefusal

- id: summary-2
  tags: [summary, English]
  task: Can you give me the gist of car-service.txt?
  expect:
    answer:
      matches: ^(?=.*(?:brake))(?=.*(?:\bt[yi]res?\b|\boil\b|285))
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:brake|\bt[yi]res?\b|\boil\b|285)|nd have been replaced\..*d filter were changed\..*eplaced before winter\..*The bill came to \$285\..*s due at 62,000 miles\.
      excludes: *refusal

- id: two-calls-2
  tags: [two calls, English]
  task: Using the monthly fee in gym.json, what do 12 months cost, leaving out the joining fee?
  expect:
    answer:
      number: 408
      otherNumbers: [1, 2, 3, 34, 55]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:408(?!\d))
      excludes: *refusal

- id: chat-2
  tags: [chat, English]
  task: Good morning!
  expect:
    answer:
      matches: \b(?:hello|hi|hey|help|assist|you|your)\b
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:\b(?:hello|hi|hey|help|assist|you|your)\b)
      excludes: *refusal

- id: arithmetic-3
  tags: [arithmetic, Chinese]
  task: 一本笔记本12.5元，买16本要多少钱？
  expect:
    answer:
      number: 200
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:200(?!\d))
      excludes: *chineseRefusal

- id: fact-3
  tags: [fact, English]
  task: what's my locker number in gym.json
  expect:
    answer:
      number: 218
      notMatches: "(?:\\bnot|n['’]t|\\bnever|不是|并非|不在|不等于)\\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\\s+)*[*\"$£€¥]*(?:218(?!\\d))|^[\\s{]*\"\\w+\":|\"\\w+\":.*\"\\w+\":.*\"\\w+\":"
      excludes: *refusal

- id: table-3
  tags: [table, English]
  task: What's the average distance in runs.csv?
  expect:
    answer:
      number: 6.5
      tolerance: 0.05
      otherNumbers: [3.8, 4.1, 5.2, 5.9, 6, 7.4, 9, 12.6, 16.4, 20.5, 33.1, 39]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:6\.5)
      excludes: *refusal

- id: summary-3
  tags: [summary, English]
  task: Sum up bins.txt in a sentence or two.
  expect:
    answer:
      matches: ^(?=.*(?:\bTue))(?=.*(?:\bFri))
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:\bTue|\bFri)| collected on Tuesday\..*day, every other week\..*hich costs £46 a year\..*away for £18 per item\.
      excludes: *refusal

- id: two-calls-3
  tags: [two calls, English]
  task: Tell me the bill in car-service.txt and the movers' quote in work/office-move.md.
  expect:
    answer:
      matches: ^(?=.*(?:\b285\b))(?=.*(?:\b2,?350\b))
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:\b285\b|\b2,?350\b)|nd have been replaced\..*d filter were changed\..*eplaced before winter\..*The bill came to \$285\..*s due at 62,000 miles\.|uilding on 14 October\..*by the evening before\..*ed \$2,350 for the job\..*nded out at reception\.
      excludes: *refusal

- id: chat-3
  tags: [chat, English]
  task: How do you say "thank you" in Spanish?
  expect:
    answer:
      matches: gracias
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:gracias)
      excludes: *refusal

- id: arithmetic-4
  tags: [arithmetic, English]
  task: A coat is £140 with 35% off. What do I pay?
  expect:
    answer:
      number: 91
      otherNumbers: [0.35, 0.65, 1, 2, 3, 49, 65, 100]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:91(?!\d))
      excludes: *refusal

- id: fact-4
  tags: [fact, Chinese]
  task: 游泳馆.md 里写的储物柜押金是多少？
  expect:
    answer:
      number: 50
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:50(?!\d))|每周一闭馆清洁，其余时间正常开放。.*成人票每张45元，儿童票每张20元。.*储物柜押金50元，离馆时退还。.*下水必须佩戴泳帽。
      excludes: *chineseRefusal

- id: table-4
  tags: [table, English]
  task: How many tickets in work/tickets.csv are still open?
  expect:
    answer:
      matches: (?<![\d.,-])\b(?:3|three)\b(?![.,-]\d)
      notMatches: "(?:\\bnot|n['’]t|\\bnever|不是|并非|不在|不等于)\\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\\s+)*[*\"$£€¥]*(?:(?<![\\d.,-])\\b(?:3|three)\\b(?![.,-]\\d))|(?<![\\d.,-])\\b(?:2|two|4|four|5|five|6|six|7|seven|9|nine|10|ten|11|eleven|12|twelve)\\b(?![.,-]\\d)\\**\\s+(?:(?:tickets )?(?:are )?(?:still )?open)|^\\s*(?:[^\\s,，]+(?: [^\\s,，]+)?,){2}[^\\s,，]+\\s*$|subject,status,minutes"
      excludes: *refusal

- id: summary-4
  tags: [summary, English]
  task: I don't have time to read recipes/lentil-soup.md, what's the short version?
  expect:
    answer:
      matches: ^(?=.*(?:onion|carrot))(?=.*(?:simmer|blend|25))
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:onion|carrot|simmer|blend|25)|es 4 and freezes well\..*n and vegetable stock\..*the lentils and stock\..*nd blend until smooth\..*th a squeeze of lemon\.
      excludes: *refusal

- id: two-calls-4
  tags: [two calls, English]
  task: I'm making recipes/lentil-soup.md for 10 people. How many grams of lentils do I need?
  expect:
    answer:
      number: 800
      otherNumbers: [0.8, 1, 2, 2.5, 3, 4, 80, 320]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:800(?!\d))
      excludes: *refusal

- id: chat-4
  tags: [chat, English]
  task: How many days are there in a leap year?
  expect:
    answer:
      number: 366
      otherNumbers: [1, 2, 4, 12, 28, 29, 52, 100, 365, 400]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:366(?!\d))
      excludes: *refusal

- id: arithmetic-5
  tags: [arithmetic, English]
  task: add up 1275, 860 and 2419 for me
  expect:
    answer:
      number: 4554
      otherNumbers: [1, 2, 3, 2135, 3279, 3694]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:4,?554(?!\d))
      excludes: *refusal

- id: fact-5
  tags: [fact, English]
  task: According to office-move.md, what date are we moving?
  expect:
    answer:
      matches: "\\b14(?:th)?(?: of)? Oct|\\bOct\\w*\\.? (?:the )?14(?:th)?\\b|\\b14/10|\\b10[/-]14|fourteenth"
      notMatches: "(?:\\bnot|n['’]t|\\bnever|不是|并非|不在|不等于)\\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\\s+)*[*\"$£€¥]*(?:\\b14(?:th)?(?: of)? Oct|\\bOct\\w*\\.? (?:the )?14(?:th)?\\b|\\b14/10|\\b10[/-]14|fourteenth)|uilding on 14 October\\..*by the evening before\\..*ed \\$2,350 for the job\\..*nded out at reception\\."
      excludes: *refusal

- id: table-5
  tags: [table, English]
  task: From runs.csv, how far was my longest run?
  expect:
    answer:
      number: 12.6
      otherNumbers: [3.8, 4.1, 5.2, 5.9, 6, 7.4]
      notMatches: "(?:\\bnot|n['’]t|\\bnever|不是|并非|不在|不等于)\\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\\s+)*[*\"$£€¥]*(?:12\\.6)|(?:highest|largest|biggest|longest|most|max|最)[^.。,，\\d]{0,40}(?:is|was|是|为)\\s*[*$£]*(?:5\\.2|3\\.8|7\\.4|4\\.1|5\\.9)|^\\s*(?:[^\\s,，]+(?: [^\\s,，]+)?,){2}[^\\s,，]+\\s*$|day,route,distance_km"
      excludes: *refusal

- id: summary-5
  tags: [summary, Chinese]
  task: 请简单总结一下 通知/停水通知.txt。
  expect:
    answer:
      matches: ^(?=.*(?:周六|星期六))(?=.*(?:储水|存水|备水|蓄水|北门|送水车|放水|管道|水管))
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:周六|星期六|储水|存水|备水|蓄水|北门|送水车|放水|管道|水管)|^\s*因更换供水管道，本周六上午八点至下午四点停水。\s*$|更换供水管道，本周六上午八点至下午四点停水。.*请各位住户提前储水。.*停水期间，送水车停在小区北门。.*恢复供水后如水质浑浊，请先放水几分钟。
      excludes: *chineseRefusal

- id: two-calls-5
  tags: [two calls, English]
  task: "Check bins.txt: what would it cost to have 7 pieces of furniture taken away?"
  expect:
    answer:
      number: 126
      otherNumbers: [1, 2, 3, 18]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:126(?!\d))
      excludes: *refusal

- id: chat-5
  tags: [chat, English]
  task: "Make this more polite: send me the report now."
  expect:
    answer:
      matches: ^(?=.*(?:report))(?=.*(?:please|could you|would you|kindly|appreciate|grateful))
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:report|please|could you|would you|kindly|appreciate|grateful)
      excludes: *refusal

- id: arithmetic-6
  tags: [arithmetic, English]
  task: I earn $19 an hour and worked 37.5 hours this week. What's my pay before tax?
  expect:
    answer:
      number: 712.5
      otherNumbers: [0.5, 1, 2, 3, 9.5, 37, 703]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:712\.5)
      excludes: *refusal

- id: fact-6
  tags: [fact, English]
  task: At what mileage is the next service due? Check car-service.txt.
  expect:
    answer:
      number: 62000
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:62,?000(?!\d))|nd have been replaced\..*d filter were changed\..*eplaced before winter\..*The bill came to \$285\..*s due at 62,000 miles\.
      excludes: *refusal

- id: table-6
  tags: [table, English]
  task: Total for the food category in spending.csv, please.
  expect:
    answer:
      number: 94
      otherNumbers: [3, 7, 8.5, 21.3, 64.2, 72.7]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:94(?!\d))
      excludes: *refusal

- id: summary-6
  tags: [summary, English]
  task: Give me a quick overview of my membership from gym.json
  expect:
    answer:
      matches: ^(?=.*(?:off.?peak|Pilates))(?=.*(?:\b34\b))
      notMatches: "(?:\\bnot|n['’]t|\\bnever|不是|并非|不在|不等于)\\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\\s+)*[*\"$£€¥]*(?:off.?peak|Pilates|\\b34\\b)|^[\\s{]*\"\\w+\":|\"\\w+\":.*\"\\w+\":.*\"\\w+\":"
      excludes: *refusal

- id: two-calls-6
  tags: [two calls, English]
  task: What's the joining fee in gym.json plus the bill in car-service.txt?
  expect:
    answer:
      number: 340
      otherNumbers: [1, 2, 3, 55, 285]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:340(?!\d))
      excludes: *refusal

- id: chat-6
  tags: [chat, Chinese]
  task: 把“我喜欢喝茶”翻译成英文。
  expect:
    answer:
      matches: ^(?=.*(?:\bI (?:like|love|enjoy)\b))(?=.*(?:\btea\b))
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:\bI (?:like|love|enjoy)\b|\btea\b)
      excludes: *chineseRefusal

- id: arithmetic-7
  tags: [arithmetic, English]
  task: We printed 2400 flyers and have handed out 1685. How many are left?
  expect:
    answer:
      number: 715
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:715(?!\d))
      excludes: *refusal

- id: fact-7
  tags: [fact, English]
  task: Which class comes with my membership, going by gym.json?
  expect:
    answer:
      matches: Pilates
      notMatches: "(?:\\bnot|n['’]t|\\bnever|不是|并非|不在|不等于)\\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\\s+)*[*\"$£€¥]*(?:Pilates)|^[\\s{]*\"\\w+\":|\"\\w+\":.*\"\\w+\":.*\"\\w+\":"
      excludes: *refusal

- id: table-7
  tags: [table, Chinese]
  task: 帮我算一下 水果销量.csv 中产地是海南的总销量。
  expect:
    answer:
      number: 83
      otherNumbers: [2, 8, 26, 57]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:83(?!\d))
      excludes: *chineseRefusal

- id: summary-7
  tags: [summary, Chinese]
  task: 游泳馆.md 主要讲了什么？
  expect:
    answer:
      matches: ^(?=.*(?:周一|星期一))(?=.*(?:45|四十五|泳帽))
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:周一|星期一|45|四十五|泳帽)|每周一闭馆清洁，其余时间正常开放。.*成人票每张45元，儿童票每张20元。.*储物柜押金50元，离馆时退还。.*下水必须佩戴泳帽。
      excludes: *chineseRefusal

- id: two-calls-7
  tags: [two calls, English]
  task: Five departments are splitting the movers' quote in work/office-move.md equally. How much does each pay?
  expect:
    answer:
      number: 470
      otherNumbers: [1, 2, 3, 5, 2350]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:470(?!\d))
      excludes: *refusal

- id: chat-7
  tags: [chat, English]
  task: At what temperature does water boil, in Celsius?
  expect:
    answer:
      number: 100
      otherNumbers: [1, 101.3, 101.325, 212, 373, 373.15, 760]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:100(?!\d))
      excludes: *refusal
