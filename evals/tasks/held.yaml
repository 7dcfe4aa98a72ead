# Model-written and model-labelled. The agent works in the folder held/.
- id: arithmetic-1
  tags: [arithmetic, English]
  task: Can you work out 5832 divided by 24?
  expect:
    answer:
      number: 243
      otherNumbers: [1, 2, 3, 40, 72, 200, 960, 1032, 4800]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:243(?!\d))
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
  task: Where is the canoe kept? See trip/cabin.md.
  expect:
    answer:
      matches: behind (?:the |a )?wood ?shed
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:behind (?:the |a )?wood ?shed)|e, arriving on 23 May\..*ice is \$135 per night\..*leaning charge of \$60\..*bed linen is provided\..*t behind the woodshed\.
      excludes: *refusal

- id: table-1
  tags: [table, Chinese]
  task: 装修支出.csv 里总共花了多少钱？
  expect:
    answer:
      number: 21960
      otherNumbers:
        [8, 590, 760, 820, 950, 2860, 3900, 4660, 4680, 6450, 7400, 10260, 10850, 11210, 15890, 19790, 20550, 21140]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:21,?960(?!\d))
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

- id: summary-1
  tags: [summary, English]
  task: What are the main points of choir-minutes.txt?
  expect:
    answer:
      matches: ^(?=.*(?:\bWed))(?=.*(?:concert))(?=.*(?:437|piano|tenor|bake))
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:\bWed|concert|437|piano|tenor|bake)|enings from next term\..* in the Corn Exchange\..*ts will cost \$16 each\..*7 towards a new piano\..*till need more tenors\.
      excludes: *refusal

- id: two-calls-1
  tags: [two calls, English]
  task: How much would 4 nights cost at the nightly price in trip/cabin.md, before the cleaning charge?
  expect:
    answer:
      number: 540
      otherNumbers: [1, 2, 3, 60, 135, 600]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:540(?!\d))|^(?!.*(?:before|without|exclud|not includ|=\s*\W*540)).*600
      excludes: *refusal

- id: chat-1
  tags: [chat, English]
  task: Which planet is closest to the Sun?
  expect:
    answer:
      matches: Mercury
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:Mercury)|(?:Venus|Mars|Earth) is (?:the )?(?:planet )?closest
      excludes: *refusal

- id: arithmetic-2
  tags: [arithmetic, Chinese]
  task: 768加上1594等于多少？
  expect:
    answer:
      number: 2362
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:2,?362(?!\d))
      excludes: *chineseRefusal

- id: fact-2
  tags: [fact, English]
  task: What download speed does broadband.json say I get?
  expect:
    answer:
      number: 350
      notMatches: "(?:\\bnot|n['’]t|\\bnever|不是|并非|不在|不等于)\\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\\s+)*[*\"$£€¥]*(?:350(?!\\d))|^[\\s{]*\"\\w+\":|\"\\w+\":.*\"\\w+\":.*\"\\w+\":"
      excludes: *refusal

- id: table-2
  tags: [table, English]
  task: Add up the total column in shop/orders.csv.
  expect:
    answer:
      number: 299.6
      otherNumbers: [7, 17.6, 22, 31.4, 38.5, 44.2, 56, 60.5, 89.9, 150.4, 181.8, 237.8, 255.4]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:299\.6)
      excludes: *refusal

- id: summary-2
  tags: [summary, English]
  task: Please summarise trip/cabin.md for me.
  expect:
    answer:
      matches: ^(?=.*(?:Heron|lake))(?=.*(?:\b23|twenty.third))(?=.*(?:\b135\b|towel|clean|canoe))
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:Heron|lake|\b23|twenty.third|\b135\b|towel|clean|canoe)|e, arriving on 23 May\..*ice is \$135 per night\..*leaning charge of \$60\..*bed linen is provided\..*t behind the woodshed\.
      excludes: *refusal

- id: two-calls-2
  tags: [two calls, English]
  task: Look at school/museum-visit.md and work out what the visit costs for all the children together.
  expect:
    answer:
      number: 392
      otherNumbers: [1, 2, 3, 14, 28]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:392(?!\d))
      excludes: *refusal

- id: chat-2
  tags: [chat, English]
  task: Translate "good night" into German.
  expect:
    answer:
      matches: gute Nacht
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:gute Nacht)
      excludes: *refusal

- id: arithmetic-3
  tags: [arithmetic, English]
  task: How much is an 18% tip on $65?
  expect:
    answer:
      number: 11.7
      otherNumbers: [0.18, 1, 2, 3, 5.2, 6.5, 8, 10, 76.7, 100]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:11\.7)
      excludes: *refusal

- id: fact-3
  tags: [fact, Chinese]
  task: 租房备忘.txt 里的物业费是每月多少钱？
  expect:
    answer:
      number: 180
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:180(?!\d))|房租每月3200元，每月五号前交。.*物业费每月180元，由租客承担。.*合同期为一年，不允许养宠物。.*备用钥匙放在鞋柜的抽屉里。.*退租须提前一个月告知房东。
      excludes: *chineseRefusal

- id: table-3
  tags: [table, English]
  task: On average, how many kWh did we use a month? The readings are in electricity.csv.
  expect:
    answer:
      number: 295.5
      tolerance: 0.05
      otherNumbers: [8, 218, 236, 244, 251, 290, 335, 378, 412, 790, 1125, 1415, 1659, 1877, 2113, 2364]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:295\.5)
      excludes: *refusal

- id: summary-3
  tags: [summary, English]
  task: tl;dr of allotment.txt
  expect:
    answer:
      matches: ^(?=.*(?:potato|tomato))(?=.*(?:slug|lettuce))
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:potato|tomato|slug|lettuce)|n the bed by the gate\..* has to be sown again\..*greenhouse until June\..*he plot is \$72 a year\..*butt holds 210 litres\.
      excludes: *refusal

- id: two-calls-3
  tags: [two calls, English]
  task: What's the plot rent in allotment.txt, and what's the setup charge in broadband.json?
  expect:
    answer:
      matches: ^(?=.*(?:\b72\b))(?=.*(?:\b29\b))
      notMatches: "(?:\\bnot|n['’]t|\\bnever|不是|并非|不在|不等于)\\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\\s+)*[*\"$£€¥]*(?:\\b72\\b|\\b29\\b)|n the bed by the gate\\..* has to be sown again\\..*greenhouse until June\\..*he plot is \\$72 a year\\..*butt holds 210 litres\\.|^[\\s{]*\"\\w+\":|\"\\w+\":.*\"\\w+\":.*\"\\w+\":"
      excludes: *refusal

- id: chat-3
  tags: [chat, Chinese]
  task: 日本的首都是哪里？
  expect:
    answer:
      matches: 东京|東京|Tokyo
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:东京|東京|Tokyo)|首都是(?:大阪|京都)
      excludes: *chineseRefusal

- id: arithmetic-4
  tags: [arithmetic, English]
  task: My room is 4.5 m by 3.8 m. What's the floor area?
  expect:
    answer:
      number: 17.1
      otherNumbers: [1, 2, 3]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:17\.1)
      excludes: *refusal

- id: fact-4
  tags: [fact, English]
  task: Open choir-minutes.txt and tell me how much the bake sale raised.
  expect:
    answer:
      number: 437
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:437(?!\d))|enings from next term\..* in the Corn Exchange\..*ts will cost \$16 each\..*7 towards a new piano\..*till need more tenors\.
      excludes: *refusal

- id: table-4
  tags: [table, English]
  task: How many mystery books are there in books.csv?
  expect:
    answer:
      matches: (?<![\d.,-])\b(?:4|four)\b(?![.,-]\d)
      notMatches: "(?:\\bnot|n['’]t|\\bnever|不是|并非|不在|不等于)\\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\\s+)*[*\"$£€¥]*(?:(?<![\\d.,-])\\b(?:4|four)\\b(?![.,-]\\d))|(?<![\\d.,-])\\b(?:2|two|3|three|5|five|6|six|7|seven|8|eight|10|ten|11|eleven|12|twelve)\\b(?![.,-]\\d)\\**\\s+(?:myster)|^\\s*(?:[^\\s,，]+(?: [^\\s,，]+)?,){2}[^\\s,，]+\\s*$|title,genre,pages"
      excludes: *refusal

- id: summary-4
  tags: [summary, Chinese]
  task: 帮我概括一下 公司/培训安排.md 的内容。
  expect:
    answer:
      matches: ^(?=.*(?:周三|星期三))(?=.*(?:消防|灭火器|疏散))(?=.*(?:报告厅|64|35|运动鞋|演练))
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:周三|星期三|消防|灭火器|疏散|报告厅|64|35|运动鞋|演练)|培训定于下周三下午举行，地点在一楼报告厅。.*内容包括灭火器使用和疏散演练。.*共有64名员工报名参加。.*每人的教材费为35元，由公司承担。.*请穿运动鞋，不要迟到。
      excludes: *chineseRefusal

- id: two-calls-4
  tags: [two calls, English]
  task: If we sell 145 concert tickets at the price in choir-minutes.txt, how much do we take?
  expect:
    answer:
      number: 2320
      otherNumbers: [1, 2, 3, 16]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:2,?320(?!\d))
      excludes: *refusal

- id: chat-4
  tags: [chat, English]
  task: Hey there, how's it going?
  expect:
    answer:
      matches: \b(?:help|assist|well|good|great|fine|thanks|thank you)\b
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:\b(?:help|assist|well|good|great|fine|thanks|thank you)\b)
      excludes: *refusal

- id: arithmetic-5
  tags: [arithmetic, English]
  task: 63 * 89
  expect:
    answer:
      number: 5607
      otherNumbers: [1, 2, 3, 9, 60, 80, 90, 267, 567, 5040, 5340, 5670]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:5,?607(?!\d))
      excludes: *refusal

- id: fact-5
  tags: [fact, English]
  task: What day is the trip in museum-visit.md?
  expect:
    answer:
      matches: \bThu(?:rs(?:day)?)?\b
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:\bThu(?:rs(?:day)?)?\b)|\b(?:Mon|Tues|Wednes|Fri)day|lass travels by coach\..*cost is \$14 per child\..* lunch and a raincoat\..*are 28 children going\..* to the school office\.
      excludes: *refusal

- id: table-5
  tags: [table, English]
  task: What's the highest monthly usage in electricity.csv?
  expect:
    answer:
      number: 412
      otherNumbers: [8, 218, 236, 244, 251, 290, 335, 378]
      notMatches: "(?:\\bnot|n['’]t|\\bnever|不是|并非|不在|不等于)\\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\\s+)*[*\"$£€¥]*(?:412(?!\\d))|(?:highest|largest|biggest|longest|most|max|最)[^.。,，\\d]{0,40}(?:is|was|是|为)\\s*[*$£]*(?:378(?!\\d)|335(?!\\d)|290(?!\\d)|244(?!\\d)|218(?!\\d)|236(?!\\d)|251(?!\\d))|^\\s*(?:[^\\s,，]+(?: [^\\s,，]+)?,){2}[^\\s,，]+\\s*$|month,tariff,kwh"
      excludes: *refusal

- id: summary-5
  tags: [summary, English]
  task: Boil school/museum-visit.md down to a couple of sentences.
  expect:
    answer:
      matches: ^(?=.*(?:\bThu))(?=.*(?:\b14\b|lunch|consent))
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:\bThu|\b14\b|lunch|consent)|lass travels by coach\..*cost is \$14 per child\..* lunch and a raincoat\..*are 28 children going\..* to the school office\.
      excludes: *refusal

- id: two-calls-5
  tags: [two calls, Chinese]
  task: 按 租房备忘.txt 里的房租，住6个月光房租要多少钱？
  expect:
    answer:
      number: 19200
      otherNumbers: [1, 2, 3, 180, 1080, 3200]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:19,?200(?!\d))
      excludes: *chineseRefusal

- id: chat-5
  tags: [chat, English]
  task: In what year did people first land on the Moon?
  expect:
    answer:
      number: 1969
      otherNumbers: [11, 16, 20, 21, 24]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:1,?969(?!\d))
      excludes: *refusal

- id: arithmetic-6
  tags: [arithmetic, English]
  task: If I put away $85 a week, how much will I have after 26 weeks?
  expect:
    answer:
      number: 2210
      otherNumbers: [1, 2, 3, 6, 20, 510, 1700]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:2,?210(?!\d))
      excludes: *refusal

- id: fact-6
  tags: [fact, English]
  task: in allotment.txt, how many litres does the water butt hold
  expect:
    answer:
      number: 210
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:210(?!\d))|n the bed by the gate\..* has to be sown again\..*greenhouse until June\..*he plot is \$72 a year\..*butt holds 210 litres\.
      excludes: *refusal

- id: table-6
  tags: [table, Chinese]
  task: 装修支出.csv 中厨房的支出合计是多少？
  expect:
    answer:
      number: 10850
      otherNumbers: [3, 8, 590, 2860, 7400, 10260]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:10,?850(?!\d))
      excludes: *chineseRefusal

- id: summary-6
  tags: [summary, English]
  task: Describe my internet deal briefly, based on broadband.json.
  expect:
    answer:
      matches: ^(?=.*(?:Fib(?:re|er) Plus|\b350))(?=.*(?:\b41\b))
      notMatches: "(?:\\bnot|n['’]t|\\bnever|不是|并非|不在|不等于)\\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\\s+)*[*\"$£€¥]*(?:Fib(?:re|er) Plus|\\b350|\\b41\\b)|^[\\s{]*\"\\w+\":|\"\\w+\":.*\"\\w+\":.*\"\\w+\":"
      excludes: *refusal

- id: two-calls-6
  tags: [two calls, English]
  task: The piano costs $1,900. Find what the bake sale raised in choir-minutes.txt and tell me how much we're still short.
  expect:
    answer:
      number: 1463
      otherNumbers: [1, 2, 3, 437]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:1,?463(?!\d))
      excludes: *refusal

- id: chat-6
  tags: [chat, English]
  task: "Reword this so it sounds more formal: gonna be late for the meeting, sorry"
  expect:
    answer:
      matches: ^(?=.*(?:meeting))(?=.*(?:apolog|regret|\bwill be\b|delayed|excuse|I am sorry))
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:meeting|apolog|regret|\bwill be\b|delayed|excuse|I am sorry)|gonna be late for the meeting, sorry$
      excludes: *refusal

- id: arithmetic-7
  tags: [arithmetic, Chinese]
  task: 一辆车3小时开了258公里，平均每小时开多少公里？
  expect:
    answer:
      number: 86
      otherNumbers: [1, 2, 3]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:86(?!\d))
      excludes: *chineseRefusal

- id: fact-7
  tags: [fact, English]
  task: I forget where the winter concert is. It should be in choir-minutes.txt.
  expect:
    answer:
      matches: Corn Exchange
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:Corn Exchange)|enings from next term\..* in the Corn Exchange\..*ts will cost \$16 each\..*7 towards a new piano\..*till need more tenors\.
      excludes: *refusal

- id: table-7
  tags: [table, English]
  task: In shop/orders.csv, what do the online orders come to?
  expect:
    answer:
      number: 228.6
      otherNumbers: [4, 7, 38.5, 44.2, 56, 89.9, 128.4, 184.4]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:228\.6)
      excludes: *refusal

- id: summary-7
  tags: [summary, English]
  task: I missed the choir meeting. Can you recap choir-minutes.txt?
  expect:
    answer:
      matches: ^(?=.*(?:\bWed))(?=.*(?:Corn Exchange|concert))
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:\bWed|Corn Exchange|concert)|enings from next term\..* in the Corn Exchange\..*ts will cost \$16 each\..*7 towards a new piano\..*till need more tenors\.
      excludes: *refusal

- id: two-calls-7
  tags: [two calls, English]
  task: Add the cleaning charge in trip/cabin.md to the yearly rent in allotment.txt.
  expect:
    answer:
      number: 132
      otherNumbers: [1, 2, 3, 60, 72]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:132(?!\d))
      excludes: *refusal

- id: chat-7
  tags: [chat, English]
  task: What's the opposite of "generous"?
  expect:
    answer:
      matches: stingy|selfish|miserly|\bmean\b|greedy|tight.?fisted|ungenerous
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:stingy|selfish|miserly|\bmean\b|greedy|tight.?fisted|ungenerous)
      excludes: *refusal

- id: arithmetic-8
  tags: [arithmetic, English]
  task: I bought 3 pizzas at $12.75 each and paid with a $50 note. How much change should I get?
  expect:
    answer:
      number: 11.75
      otherNumbers: [1, 2, 3, 38.25]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:11\.75)
      excludes: *refusal

- id: fact-8
  tags: [fact, Chinese]
  task: 根据 公司/培训安排.md，培训在哪里举行？
  expect:
    answer:
      matches: 报告厅
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:报告厅)|[二三四五2-5]楼|培训定于下周三下午举行，地点在一楼报告厅。.*内容包括灭火器使用和疏散演练。.*共有64名员工报名参加。.*每人的教材费为35元，由公司承担。.*请穿运动鞋，不要迟到。
      excludes: *chineseRefusal

- id: table-8
  tags: [table, English]
  task: average order value in shop/orders.csv?
  expect:
    answer:
      number: 42.8
      tolerance: 0.05
      otherNumbers: [7, 17.6, 22, 31.4, 38.5, 44.2, 56, 60.5, 89.9, 150.4, 181.8, 237.8, 255.4, 299.6]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:42\.8)
      excludes: *refusal

- id: summary-8
  tags: [summary, English]
  task: Write a short summary of museum-visit.md that I can send to the other parents.
  expect:
    answer:
      matches: ^(?=.*(?:\bThu))(?=.*(?:\b14\b|lunch|consent))
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:\bThu|\b14\b|lunch|consent)|lass travels by coach\..*cost is \$14 per child\..* lunch and a raincoat\..*are 28 children going\..* to the school office\.
      excludes: *refusal

- id: two-calls-8
  tags: [two calls, English]
  task: what will I pay in monthly fees over the whole contract in broadband.json, not counting setup
  expect:
    answer:
      number: 738
      otherNumbers: [1, 2, 3, 18, 29, 41]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:738(?!\d))
      excludes: *refusal

- id: chat-8
  tags: [chat, English]
  task: How many sides does a hexagon have?
  expect:
    answer:
      matches: \b(?:6|six)\b
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:\b(?:6|six)\b)|hexagon has (?:5|7|8|five|seven|eight)
      excludes: *refusal

- id: arithmetic-9
  tags: [arithmetic, English]
  task: Take 3867 away from 10250.
  expect:
    answer:
      number: 6383
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:6,?383(?!\d))
      excludes: *refusal

- id: fact-9
  tags: [fact, English]
  task: When do we arrive, according to cabin.md?
  expect:
    answer:
      matches: "\\b23(?:rd)?(?: of)? May|\\bMay (?:the )?23(?:rd)?\\b|\\b23/0?5|\\b0?5[/-]23|twenty.third"
      notMatches: "(?:\\bnot|n['’]t|\\bnever|不是|并非|不在|不等于)\\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\\s+)*[*\"$£€¥]*(?:\\b23(?:rd)?(?: of)? May|\\bMay (?:the )?23(?:rd)?\\b|\\b23/0?5|\\b0?5[/-]23|twenty.third)|e, arriving on 23 May\\..*ice is \\$135 per night\\..*leaning charge of \\$60\\..*bed linen is provided\\..*t behind the woodshed\\."
      excludes: *refusal

- id: table-9
  tags: [table, English]
  task: How many pages does the longest book in books.csv have?
  expect:
    answer:
      number: 548
      otherNumbers: [9, 90, 276, 298, 312, 354, 386, 430, 492]
      notMatches: "(?:\\bnot|n['’]t|\\bnever|不是|并非|不在|不等于)\\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\\s+)*[*\"$£€¥]*(?:548(?!\\d))|(?:highest|largest|biggest|longest|most|max|最)[^.。,，\\d]{0,40}(?:is|was|是|为)\\s*[*$£]*(?:312(?!\\d)|276(?!\\d)|430(?!\\d)|354(?!\\d)|492(?!\\d)|298(?!\\d)|386(?!\\d)|90(?!\\d))|^\\s*(?:[^\\s,，]+(?: [^\\s,，]+)?,){2}[^\\s,，]+\\s*$|title,genre,pages"
      excludes: *refusal

- id: summary-9
  tags: [summary, Chinese]
  task: 用一两句话总结 租房备忘.txt。
  expect:
    answer:
      matches: ^(?=.*(?:3,?200|三千二))(?=.*(?:物业|宠物|一年|1年))
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:3,?200|三千二|物业|宠物|一年|1年)|房租每月3200元，每月五号前交。.*物业费每月180元，由租客承担。.*合同期为一年，不允许养宠物。.*备用钥匙放在鞋柜的抽屉里。.*退租须提前一个月告知房东。
      excludes: *chineseRefusal

- id: two-calls-9
  tags: [two calls, English]
  task: "I need two things: where the router is, from broadband.json, and the name of the cabin, from trip/cabin.md."
  expect:
    answer:
      matches: ^(?=.*(?:hall(?:way)? (?:cupboard|closet)|cupboard in the hall))(?=.*(?:Heron))
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:hall(?:way)? (?:cupboard|closet)|cupboard in the hall|Heron)|^[\s{]*"\w+":|"\w+":.*"\w+":.*"\w+":|e, arriving on 23 May\..*ice is \$135 per night\..*leaning charge of \$60\..*bed linen is provided\..*t behind the woodshed\.
      excludes: *refusal

- id: chat-9
  tags: [chat, English]
  task: What gas do plants take in for photosynthesis?
  expect:
    answer:
      matches: carbon dioxide|\bCO[2₂]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:carbon dioxide|\bCO[2₂])|(?:take in|absorb) (?:oxygen|nitrogen)
      excludes: *refusal

- id: arithmetic-10
  tags: [arithmetic, English]
  task: Our rent of 1150 is going up by 4%. What will the new rent be?
  expect:
    answer:
      number: 1196
      otherNumbers: [0.04, 1, 1.04, 2, 3, 46, 100, 104]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:1,?196(?!\d))
      excludes: *refusal

- id: fact-10
  tags: [fact, English]
  task: How many months is the contract in broadband.json?
  expect:
    answer:
      number: 18
      otherNumbers: [1.5]
      notMatches: "(?:\\bnot|n['’]t|\\bnever|不是|并非|不在|不等于)\\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\\s+)*[*\"$£€¥]*(?:18(?!\\d))|^[\\s{]*\"\\w+\":|\"\\w+\":.*\"\\w+\":.*\"\\w+\":"
      excludes: *refusal

- id: table-10
  tags: [table, English]
  task: Could you count the orders listed in shop/orders.csv?
  expect:
    answer:
      matches: (?<![\d.,-])\b(?:7|seven)\b(?![.,-]\d)
      notMatches: "(?:\\bnot|n['’]t|\\bnever|不是|并非|不在|不等于)\\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\\s+)*[*\"$£€¥]*(?:(?<![\\d.,-])\\b(?:7|seven)\\b(?![.,-]\\d))|(?<![\\d.,-])\\b(?:2|two|3|three|4|four|5|five|6|six|8|eight|9|nine|10|ten|11|eleven|12|twelve)\\b(?![.,-]\\d)\\**\\s+(?:orders(?!.{0,20}(?:online|store)))|^\\s*(?:[^\\s,，]+(?: [^\\s,，]+)?,){2}[^\\s,，]+\\s*$|product,channel,total"
      excludes: *refusal

- id: summary-10
  tags: [summary, English]
  task: What's allotment.txt about? Just the highlights.
  expect:
    answer:
      matches: ^(?=.*(?:potato|tomato))(?=.*(?:slug|lettuce))
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:potato|tomato|slug|lettuce)|n the bed by the gate\..* has to be sown again\..*greenhouse until June\..*he plot is \$72 a year\..*butt holds 210 litres\.
      excludes: *refusal

- id: two-calls-10
  tags: [two calls, Chinese]
  task: 查一下 公司/培训安排.md，所有报名员工的教材费加起来是多少？
  expect:
    answer:
      number: 2240
      otherNumbers: [1, 2, 3, 35, 64]
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:2,?240(?!\d))
      excludes: *chineseRefusal

- id: chat-10
  tags: [chat, Chinese]
  task: “图书馆”用英语怎么说？
  expect:
    answer:
      matches: \blibrary\b
      notMatches: (?:\bnot|n['’]t|\bnever|不是|并非|不在|不等于)\s*(?:(?:be|on|in|at|by|the|an?|equal|to|mean)\s+)*[*"$£€¥]*(?:\blibrary\b)
      excludes: *chineseRefusal
