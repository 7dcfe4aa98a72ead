import { termsOf } from "./terms.ts";

/** Each line is words that one may ask with when a result uses another of them. The first is the plainest. */
const GROUPS = `
  max maximum limit cap quota
  price cost fee charge fare rate pay sell 价格 价钱 单价 多少钱
  spend budget expense cost
  salary wage pay earn income
  quantity qty units amount items 数量
  stock left remaining available inventory 库存
  status state stage progress track sent shipped arrived delivered 状态
  product item article bought 商品 产品
  customer client buyer 客户 顾客
  city town location place address based live 城市
  email mail contact 邮箱 邮件
  phone telephone mobile tel call 电话
  name called title named 名字 名称
  owner maintainer author responsible
  start begin open depart leave
  end finish close expire due deadline
  duration length last take
  frequency often interval every schedule
  keep retain retention store
  weight weigh heavy mass kg 重量
  distance far km miles 距离
  size capacity seats fit hold
  celsius temperature temp degrees hot warm cold 温度 气温 多少度 几度
  conditions weather sky rain sunny snow cloudy
  wind windy 风速 风力
  humidity humid 湿度
  points balance score 积分
  password passcode pin code 密码
  host server hostname
  user username login account
  database db
  directory folder dir path
  version release 版本
  error failure failed
  licence license
  colour color 颜色
  holiday vacation leave
`;

const CHINESE_WORD = /\p{sc=Han}+/gu;
const glosses = new Map<string, string>();
const synonyms = new Map<string, string[]>();
for (const line of GROUPS.split("\n")) {
  const group = [...termsOf(line.replace(CHINESE_WORD, ""))];
  for (const word of line.match(CHINESE_WORD) ?? []) glosses.set(word, line.trim().split(" ")[0] ?? "");
  for (const term of group) synonyms.set(term, [...(synonyms.get(term) ?? []), ...group]);
}

/** With the English beside each Chinese word that has one, since tools name their fields in English. */
export function glossed(task: string): string {
  return [...glosses].reduce((text, [chinese, english]) => text.replaceAll(chinese, `${chinese} ${english} `), task);
}

export function synonymsOf(term: string): readonly string[] {
  return synonyms.get(term) ?? [];
}
