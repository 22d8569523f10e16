// A picker beside a colour's code. The code is what is posted, since a picker cannot be empty.

const [code, picker] = document.querySelector(".colour").children;

function follow() {
  const digits = (code.value.trim() || code.placeholder).replace("#", "");
  const whole = digits.length === 3 ? digits.replace(/./g, "$&$&") : digits;
  if (/^[0-9a-f]{6}$/i.test(whole)) picker.value = `#${whole}`;
}

code.addEventListener("input", follow);
picker.addEventListener("input", () => (code.value = picker.value));
follow();
picker.hidden = false;
