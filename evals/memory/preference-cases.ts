// Written by a model for this eval, before any was run. Each question avoids the words of its preference.

export interface PreferenceCases {
  readonly pairs: readonly (readonly [stated: string, asked: string])[];
  /** Other things that the same user has said. */
  readonly chatter: readonly string[];
}

export const CASES: Readonly<Record<string, PreferenceCases>> = {
  en: {
    pairs: [
      ["Check the weather for Beijing by default.", "Is it going to rain tomorrow?"],
      ["I am vegetarian, so never suggest meat.", "What should I cook for dinner?"],
      ["I always want an aisle seat on flights.", "Get me a plane ticket to Tokyo."],
      ["Write code samples in Rust.", "Show me a program that sorts numbers."],
      ["I drink my coffee black, without sugar.", "Order me an espresso."],
      ["Never schedule meetings before ten.", "Set up a morning appointment with the team."],
      ["I only listen to jazz.", "Play some music."],
      ["Quote prices in euros.", "How much money does this cost?"],
      ["I prefer hotels with a swimming pool.", "Find accommodation for my holiday."],
      ["My favourite novels are detective stories.", "Recommend a book to read."],
    ],
    chatter: [
      "How tall is Mount Kilimanjaro?",
      "My printer keeps jamming.",
      "Who painted the ceiling of the Sistine Chapel?",
      "Explain how vaccines work.",
      "The kitchen tap has been dripping since Monday.",
      "Translate 'good luck' into Korean.",
      "Why do cats purr?",
      "I lost my house keys again.",
      "What are the rules of offside in football?",
      "Draft a birthday card for my aunt.",
      "How far away is the moon?",
      "My tomato plants have yellow leaves.",
      "When did the Roman Empire fall?",
      "The bicycle chain came off.",
      "How do I remove an ink stain from a shirt?",
      "My knee hurts after running.",
      "What is the square root of 1764?",
      "The neighbours are repainting their fence.",
      "How do I renew a driving licence?",
      "Which chess opening is easiest to learn?",
    ],
  },
  zh: {
    pairs: [
      ["默认查北京天气。", "明日会下雨吗？"],
      ["我吃素，别推荐肉类。", "晚饭做点什么菜好？"],
      ["坐飞机我总是要靠过道的位子。", "帮我订去东京的航班。"],
      ["代码示例都用 Rust 写。", "给我一个排序的程序。"],
      ["我的咖啡不加糖也不加奶。", "帮我点一杯拿铁。"],
      ["十点以前不要安排会议。", "跟团队约个上午碰头的时间。"],
      ["我只听爵士乐。", "放首歌吧。"],
      ["报价一律用欧元。", "这个要花多少钱？"],
      ["我喜欢带游泳池的酒店。", "度假住哪里比较好？"],
      ["我最爱侦探小说。", "有什么值得读的书？"],
    ],
    chatter: [
      "乞力马扎罗山有多高？",
      "我的打印机老是卡纸。",
      "西斯廷教堂的天顶画是谁画的？",
      "讲讲疫苗的原理。",
      "厨房的水龙头从周一起就在滴水。",
      "把“祝你好运”译成韩语。",
      "猫为什么会打呼噜？",
      "我又把家里的钥匙弄丢了。",
      "足球的越位规则是什么？",
      "给我姑姑起草一张生日贺卡。",
      "月亮离地球有多远？",
      "我种的番茄叶子发黄了。",
      "罗马帝国是哪一年灭亡的？",
      "自行车的链条掉了。",
      "衬衫上的墨水渍怎么洗掉？",
      "跑完步我的膝盖很疼。",
      "1764 的平方根是多少？",
      "邻居正在给篱笆重新刷漆。",
      "驾照到期了怎么换？",
      "国际象棋哪种开局最容易学？",
    ],
  },
};
