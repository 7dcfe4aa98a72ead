import "./styles/tokens.css";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/steps.css";
import "./styles/markdown.css";
import { createApp } from "vue";
import App from "./App.vue";

createApp(App).mount("#app");
