// The capture page gets a window of its own, so that it goes on while this tab shows the review.
export default function ({ data, parentElement }) {
  const button = make("button", { onclick: () => open(data.path, "_blank", "noopener,popup,width=560,height=720") }, tr("Use this computer's camera"));
  parentElement.querySelector(".camera_window").replaceChildren(make("div", { className: "keys" }, button));
}
