import { compilePattern } from '../../definitions/patterns';
import type { BuiltInMask, Rules } from '../../definitions/processing/rules';

/** Whether a value is of the kind that a masking rule is for. The column's name may make a looser look enough. */
export type Detector = (value: string, column: string) => boolean;

const MOBILE = /^(?:(?:\+|00)?86[ -]?)?1[3-9]\d[ -]?\d{4}[ -]?\d{4}$/;
const DIALLED = /^(?:\+\d(?:[ ().-]{0,2}\d){7,14}|(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}|0\d{2,3}-\d{7,8})$/;
const ANY_NUMBER = /^[(+]{0,2}\d(?:[ ()./-]{0,2}\d){6,14}$/;
const RESIDENT_ID = /^[1-9]\d{5}(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])\d{3}[\dX]$/i;
const CARD = /^[2-6](?:[ -]?\d){12,18}$/;
const SURNAMES =
  '王李张刘陈杨黄赵吴周徐孙马朱胡郭何林高罗郑梁谢宋唐许邓韩冯曹彭曾肖田董潘袁蔡蒋余于杜叶程魏苏吕丁任卢姚沈钟姜崔谭陆范汪廖石金韦贾夏付方邹熊白孟秦邱侯江尹薛闫段雷龙黎史陶贺毛郝顾龚邵万覃武钱戴严莫孔向常';
const CHINESE_NAME = new RegExp(`^[${SURNAMES}]\\p{Script=Han}{1,2}$`, 'u');
const ANY_NAME = /^\p{L}[\p{L}\p{M} .'’·-]{0,60}$/u;
const PERSON =
  /^name$|姓名|联系人|surname|(?:first|last|full|real|given|family|middle|customer|contact|person|employee)[ _-]?name/i;

const BUILT_IN: Partial<Record<BuiltInMask, Detector>> = {
  idCard: (value) => RESIDENT_ID.test(value),
  bankCard: (value, column) => CARD.test(value) && (passesLuhn(value) || /card|卡/i.test(column)),
  email: (value) => /^[^@\s]+@[^@\s.]+(?:\.[^@\s.]+)+$/.test(value),
  phone: (value, column) =>
    MOBILE.test(value) ||
    DIALLED.test(value) ||
    (/phone|mobile|(?:^|_)tel|手机|电话/i.test(column) && ANY_NUMBER.test(value)),
  name: (value, column) => CHINESE_NAME.test(value) || (PERSON.test(column) && ANY_NAME.test(value)),
};

/** By the name of the rule. The workspace's own come first, and so win a tie. */
export function detectorsOf({ maskingRules }: Rules): Map<string, Detector> {
  const own = Object.entries(maskingRules).flatMap(([name, { detect }]): [string, Detector][] => {
    const pattern = detect === undefined ? undefined : compilePattern(detect);
    return pattern ? [[name, (value) => pattern.matches(value)]] : [];
  });
  return new Map([...own, ...Object.entries(BUILT_IN)]);
}

function passesLuhn(number: string): boolean {
  const digits = [...number.replace(/\D/g, '')].reverse().map((digit, place) => Number(digit) * (1 + (place % 2)));
  return digits.reduce((total, digit) => total + (digit > 9 ? digit - 9 : digit), 0) % 10 === 0;
}
